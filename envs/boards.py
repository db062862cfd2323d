"""The released name of `dicefort.envs.fortify.boards`."""

from dicefort.envs.fortify.boards import *  # noqa: F403
