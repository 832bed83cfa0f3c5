"""Timing and accuracy measurements. None of it runs in the tests."""
