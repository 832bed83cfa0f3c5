"""The scores: their definitions, and the code that feeds the kernels with a graph."""
