"""Sweeps: algorithms x settings x tasks x seeds, and the report on them."""
