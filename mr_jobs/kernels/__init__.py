"""Compiled loops over flat arrays. They allocate nothing and import nothing from mrjob.

docs/architecture.md explains the words that they share, such as hub, giant and bar.
"""
