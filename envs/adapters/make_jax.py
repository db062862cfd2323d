"""`make_jax_env`, apart from the env, so that listing the package's names needs no JAX."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dicefort.envs.core.batch_base import DEFAULT_MAX_TURNS
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_with

if TYPE_CHECKING:
    from dicefort.envs.adapters.jax_env import JaxEnv


def make_jax_env(
    game: Game | str,
    *,
    max_turns: int | None = DEFAULT_MAX_TURNS,
    auto_reset: bool = False,
    **game_options: Any,
) -> JaxEnv:
    """Return a `JaxEnv`, which has Pgx's interface. It needs the `jax` extra, and runs on the CPU.

    `game` is a `Game` or a name, and any `game_options` take the place of its own. A game is
    truncated after `max_turns` turns, or never if that is None. With `auto_reset`, a step that ends
    a game starts a new one, as Pgx's wrapper of that name does, but faster.

    You play every seat, so there is no `opponent`. Observations are flat, so there is no `layout`.
    """
    from dicefort.envs.adapters.jax_env import JaxEnv

    return JaxEnv(game_with(game, game_options, ("max_turns", "auto_reset")), max_turns, auto_reset)
