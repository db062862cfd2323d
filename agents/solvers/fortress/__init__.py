"""The exact solution of two-player Fortress."""
