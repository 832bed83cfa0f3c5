"""The scores themselves, a file for each family. Each file lists its own in `SCORES`."""
