"""What jobs are made of: their one base class, and helpers to read users' files, open the graph and write results."""
