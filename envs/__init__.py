"""The games, their boards and pictures, and the adapters to each RL interface."""
