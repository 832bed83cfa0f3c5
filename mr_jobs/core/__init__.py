"""Arrays, blocks, sparse rows, threads, files and errors. Nothing here knows about graphs or jobs."""
