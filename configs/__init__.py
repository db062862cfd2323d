"""Training and sweep recipes."""
