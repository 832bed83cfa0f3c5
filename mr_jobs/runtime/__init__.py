"""What every job stands on: blocks, their protocol, threads, storage and errors."""
