"""Fortress for PettingZoo.

The game's options are `num_players`, `gambling`, `stake_unit`, `dice_weights` and `bag`.
The env's are `layout`, `render_mode`, `max_turns` and `on_illegal`.
"""

from functools import partial

from dicefort.envs.adapters.pettingzoo_envs import GameAECEnv, GameParallelEnv

env = raw_env = partial(GameAECEnv, "fortress")
parallel_env = partial(GameParallelEnv, "fortress")
