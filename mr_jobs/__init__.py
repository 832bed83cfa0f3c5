"""What runs inside tasks. Each module at this level is one mrjob script.

The main chain: number_nodes, symmetrize, row_normalize, start_matrix, ppr_multiply, neighbour_pairs, top_k.
"""
