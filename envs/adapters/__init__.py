"""Adapters to the interfaces of other RL libraries, each written once for every game."""
