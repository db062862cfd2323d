"""Fortify: walks and forts on a graph."""
