"""The games, their boards and pictures, and the adapters to each RL interface.

Importing this fills Gymnasium's and PettingZoo's registries. The entries name their factories, so
no game is imported.
"""

import gymnasium
import pettingzoo

from dicefort.envs.core.built_in import BUILT_IN

_WITH_SPECS = "dicefort.agents.environments"


def _register_ids() -> None:
    # `Game-v0` takes any registered game as `game=`.
    names = {game.title(): {"game": game} for game in BUILT_IN}
    names["Game"] = {}
    for name, options in names.items():
        if f"dicefort/{name}-v0" not in gymnasium.registry:
            gymnasium.register(
                f"dicefort/{name}-v0",
                entry_point=f"{_WITH_SPECS}:GymEnv",
                vector_entry_point=f"{_WITH_SPECS}:GymVectorEnv",
                kwargs=options,
            )
    if hasattr(pettingzoo, "register"):  # PettingZoo 1.26 has no registry.
        for game in BUILT_IN:
            for kind, factory in (("aec", "env"), ("parallel", "parallel_env")):
                pettingzoo.register(
                    kind, f"dicefort/{game}-v0", f"dicefort.envs.{game}_v0:{factory}"
                )


_register_ids()
