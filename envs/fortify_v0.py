"""Fortify for PettingZoo.

The game's options are `num_players`, `teams` and `board`.
The env's are `layout`, `render_mode`, `max_turns` and `on_illegal`.
"""

from functools import partial

from dicefort.envs.adapters.pettingzoo_envs import GameAECEnv, GameParallelEnv

env = raw_env = partial(GameAECEnv, "fortify")
parallel_env = partial(GameParallelEnv, "fortify")
