"""Fortify's boards, under the name that the docs give them."""

from dicefort.envs.fortify.boards import *  # noqa: F403
