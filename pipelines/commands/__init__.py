"""One module for each command. Its run(chain, edges) reads as the chain of jobs."""
