"""The driver: it checks options and inputs, starts the jobs of `mr_jobs` in order, and delivers their results."""
