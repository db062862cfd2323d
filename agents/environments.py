"""Single-learner environments whose other players are given as agent specs."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Set
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from dicefort.agents import external
from dicefort.agents.specs import load_agent
from dicefort.envs.adapters.common import ENV_OPTIONS
from dicefort.envs.adapters.forfeits import AUTO
from dicefort.envs.adapters.gymnasium_envs import LearnerEnv, LearnerVectorEnv
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.envs.adapters.mixtures import Player, load_mixture
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS, Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import Opponent
from dicefort.envs.core.registry import game_with
from dicefort.support.arrays import Ints
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.envs.adapters.sb3 import SB3VecEnv

_OPTIONS = (*ENV_OPTIONS, "opponent", "teammate", "seat")


class GymEnv(LearnerEnv):
    """The env that `gymnasium.make` makes: one learner, with the other seats played for it.

    An episode ends when the learner's side is out, or the game is over.

    - `game` is a `Game` or a name. The ids of Fortress and Fortify supply it.
    - `layout` is the form of an observation. "box" is a flat array, and "dict" and "rllib" put the
      mask beside it. "graph" is as `Game.as_graph` gives it.
    - `render_mode` is "ansi", "rgb_array", "human" or None.

    The other `options` are the game's own, and these:

    - `opponent` is anything that `load_agent` takes, and by default "random". It may also be a dict
      of agents to weights, from which one is drawn for each episode.
    - `teammate` takes the same, and by default is the opponent.
    - `seat` fixes the learner's seat. By default it is drawn for each episode.
    - `max_turns` truncates a game after that many turns of any player, by default 1,000. None sets
      no limit.
    - `on_illegal` says what a masked-out action does. "forfeit" eliminates the learner, and "raise"
      raises an error. The default, "auto", forfeits until it is clear that the mask is being
      ignored.
    """

    def __init__(
        self, game: Game | str, layout: str = "box", render_mode: str | None = None, **options: Any
    ) -> None:
        super().__init__(_learners(game, 1, **options), layout, render_mode)


class GymVectorEnv(LearnerVectorEnv):
    """The env that `gymnasium.make_vec` makes: `num_envs` games that step as one batch.

    `game`, `layout`, `render_mode` and the other `options` are as for the single env, `GymEnv`, but
    there is no "human" mode. `autoreset_mode` says when an ended game restarts:

    - "NextStep" restarts it at the next step, which ignores its action and pays nothing.
    - "SameStep" restarts it at once, and puts the ending in `info["final_obs"]`.
    - "Disabled" waits for `reset(options={"reset_mask": ended})`.
    """

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 1,
        layout: str = "box",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        super().__init__(_learners(game, num_envs, **options), layout, render_mode, autoreset_mode)


def make_sb3_vec_env(
    game: Game | str,
    num_envs: int,
    opponent: object = "random",
    teammate: object = None,
    seat: int | None = None,
    seed: int | None = None,
    max_turns: int | None = DEFAULT_MAX_TURNS,
    on_illegal: str = AUTO,
    render_mode: str | None = None,
    layout: str = "box",
    **game_options: Any,
) -> SB3VecEnv:
    """Return a Stable-Baselines3 `VecEnv` of `num_envs` games, with one learner in each.

    It has `action_masks()` for MaskablePPO, and needs no `Monitor`.

    - `game` is a `Game` or a name, and any `game_options` take the place of its own.
    - `opponent` is anything that `load_agent` takes. It may also be a dict of agents to weights,
      from which one is drawn for each episode.
    - `teammate` takes the same, and by default is the opponent.
    - `seat` fixes the learner's seat. By default it is drawn for each episode.
    - `seed` fixes the dice, the seats and the opponents' random choices.
    - `max_turns` truncates a game after that many turns of any player. None sets no limit.
    - `on_illegal` says what a masked-out action does. "forfeit" eliminates the learner, and "raise"
      raises an error. "auto" forfeits until it is clear that the mask is being ignored.
    - `render_mode` is "rgb_array" or None.
    - `layout` is the form of an observation. "box" is a flat array, and "dict" and "rllib" put the
      mask beside it. "graph" is as `Game.as_graph` gives it.
    """
    from dicefort.envs.adapters.sb3 import SB3VecEnv

    game = game_with(game, game_options, _OPTIONS)
    others = _other_players(game, opponent, teammate)
    env = SB3VecEnv(game, num_envs, *others, seat, seed, max_turns, on_illegal, render_mode, layout)
    env.core.load = _load
    return env


def _learners(
    game: Game | str,
    size: int,
    opponent: object = "random",
    teammate: object = None,
    seat: int | None = None,
    max_turns: int | None = DEFAULT_MAX_TURNS,
    on_illegal: str = AUTO,
    **game_options: Any,
) -> LearnerBatch:
    game = game_with(game, game_options, _OPTIONS)
    others = _other_players(game, opponent, teammate)
    core = LearnerBatch(game, size, *others, seat, None, max_turns, on_illegal)
    core.load = _load
    return core


def _other_players(game: Game, opponent: object, teammate: object) -> tuple[Player, Player | None]:
    return _load(opponent, game), None if teammate is None else _load(teammate, game)


def _load(given: object, game: Game) -> Player:
    if isinstance(given, Mapping):
        return load_mixture(given, lambda spec: _load_one(spec, game))
    if isinstance(given, Set) or type(given) in (list, tuple):  # A named tuple may be an agent.
        raise InputError(
            "an opponent or teammate is one agent, or a mixture such as "
            f'{{"heuristic": 1, "pretrained": 3}}; not a {type(given).__name__}'
        )
    return _load_one(given, game)


def _load_one(spec: object, game: Game) -> Opponent:
    if isinstance(spec, str) and spec.startswith(external.PREFIX):
        return _FromFactory(spec, game)
    return load_agent(spec, game, seed=None)


class _FromFactory(Opponent):
    """A user's `py:` agent. We cannot reach its random generator, so reseeding makes it again."""

    def __init__(self, spec: str, game: Game) -> None:
        self.name, self.game = spec, game
        self.reseed(secrets.randbits(31))

    def reseed(self, seed: int) -> None:
        self.agent = load_agent(self.name, self.game, seed)

    def act(self, batch: Batch, rows: Ints) -> ArrayLike:
        return self.agent.act(batch, rows)
