"""The games, their boards and pictures, and the adapters to each RL interface."""

from dicefort.envs.adapters.ids import register_ids

register_ids()
