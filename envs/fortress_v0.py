"""Fortress for PettingZoo. `env` and `raw_env` make an AEC env, and `parallel_env` a parallel one.

Each takes the keywords `layout`, `render_mode`, `max_turns` and `on_illegal`, which
`help(dicefort.make_aec_env)` explains.

Any other keywords are `game_options`: `num_players`, `gambling`, `stake_unit`, `dice_weights` and
`bag`. `help(dicefort.make_game("fortress"))` explains those.
"""

from functools import partial

from dicefort.envs.adapters.pettingzoo_envs import GameAECEnv, GameParallelEnv

env = raw_env = partial(GameAECEnv, "fortress")
parallel_env = partial(GameParallelEnv, "fortress")
env.__doc__ = parallel_env.__doc__ = __doc__
