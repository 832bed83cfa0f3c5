"""The one reader of users' files, and the writers of results."""
