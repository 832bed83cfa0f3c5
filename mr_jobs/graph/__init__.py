"""The prepared graph: what it holds, its ids, and the folder in which it is stored."""
