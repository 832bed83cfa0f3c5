"""Compiled loops over flat arrays. They allocate nothing and import nothing from mrjob."""
