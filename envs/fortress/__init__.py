"""Fortress: walls and monsters."""
