"""The exact solution of two-player Fortify on small boards."""
