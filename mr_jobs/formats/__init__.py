"""The one reader of users' files, and the writers of results.

A file is read in four moves. `sniff` settles its layout from its first lines, and `columns` which field holds what.
`reader` cuts it into chunks and parses them, and `rows` checks every value. Once all ids are numbered, `evidence`
accepts the reading or stops the run.
"""
