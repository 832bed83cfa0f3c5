"""The jobs that are not part of the main chain. Each module with a job is an mrjob script."""
