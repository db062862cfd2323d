"""Single-learner environments whose other players are given as agent specs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from dicefort.agents import external
from dicefort.agents.specs import load_agent
from dicefort.envs.arrays import Ints
from dicefort.envs.batch import DEFAULT_MAX_TURNS, Batch
from dicefort.envs.game import Game
from dicefort.envs.opponents import Opponent
from dicefort.envs.registry import as_game

if TYPE_CHECKING:
    from dicefort.envs.adapters.sb3 import SB3VecEnv


def make_sb3_vec_env(
    game: Game | str,
    num_envs: int,
    opponent: object = "random",
    teammate: object = None,
    seat: int | None = None,
    seed: int | None = None,
    max_turns: int | None = DEFAULT_MAX_TURNS,
    on_illegal: str = "forfeit",
    render_mode: str | None = None,
) -> SB3VecEnv:
    """A native `VecEnv` for MaskablePPO. The learner takes a random seat unless given one."""
    from dicefort.envs.adapters.sb3 import SB3VecEnv

    game = as_game(game)
    others = _other_players(game, opponent, teammate)
    return SB3VecEnv(game, num_envs, *others, seat, seed, max_turns, on_illegal, render_mode)


def _other_players(
    game: Game, opponent: object, teammate: object
) -> tuple[Opponent, Opponent | None]:
    return _load(opponent, game), None if teammate is None else _load(teammate, game)


def _load(spec: object, game: Game) -> Opponent:
    if isinstance(spec, str) and spec.startswith(external.PREFIX):
        return _FromFactory(spec, game)
    return load_agent(spec, game, seed=None)


class _FromFactory:
    """A user's `py:` agent. Its chance is out of reach, so a new seed calls its factory again."""

    def __init__(self, spec: str, game: Game) -> None:
        self.name, self.game = spec, game
        self.reseed(0)

    def reseed(self, seed: int) -> None:
        self.agent = load_agent(self.name, self.game, seed)

    def act(self, batch: Batch, rows: Ints) -> ArrayLike:
        return self.agent.act(batch, rows)
