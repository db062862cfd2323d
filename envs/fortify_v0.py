"""Fortify for PettingZoo.

The game's options are `num_players`, `teams`, `board` or `boards`, and `sudden_death`.
The env's are `layout`, `render_mode`, `max_turns` and `on_illegal`.
"""

from functools import partial

from dicefort.envs.adapters.pettingzoo_envs import GameAECEnv, GameParallelEnv

env = raw_env = partial(GameAECEnv, "fortify")
parallel_env = partial(GameParallelEnv, "fortify")
