"""Self-play training, run folders and sweeps."""
