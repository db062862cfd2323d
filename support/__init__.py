"""What knows nothing of games: checks, files, progress bars, threads and jobs."""
