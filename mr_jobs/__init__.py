"""What runs inside tasks. Each module at this level is one mrjob script, and together they are the chain:

number_nodes, symmetrize, row_normalize, start_matrix, ppr_multiply, neighbour_pairs, top_k.

On a cluster, merged runs several of them as one job. probe is no job: it looks at a node for `mrlink check`.
"""
