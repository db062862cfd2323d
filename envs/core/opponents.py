"""Asking any agent for moves, without trusting its answer."""

import signal
from collections.abc import Callable, Sequence
from traceback import walk_tb
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.policies import CompiledPolicy
from dicefort.envs.engine.batch_kernels import count_illegal
from dicefort.support.arrays import Flags, Ints
from dicefort.support.errors import InputError

Answer = TypeVar("Answer")

_OUR_PACKAGES = {"dicefort", "numpy", "numba", "concurrent"}


class AgentError(InputError):
    """An agent failed, or answered with something other than legal moves."""


class Opponent:
    """What the engine asks of a player. Every `Agent` is one."""

    name: str
    game: Game
    reads_batch = True
    """Whether a user's code gets the batch, which must then hide what players cannot see."""
    is_uniform = False
    """Whether it plays any legal action alike, so that an environment can draw its moves itself."""

    def act(self, batch: Batch, rows: Ints) -> ArrayLike:
        raise NotImplementedError

    def reseed(self, seed: int) -> None:
        """Restart all of its chance."""

    def compiled_policy(self) -> CompiledPolicy | None:
        """Return its choices as a compiled rule for environments to run, or else None."""
        return None

    @property
    def given(self) -> object:
        """What the user gave as this player, which an environment reports as its `opponent`."""
        return self


def ask(agent: Opponent, batch: Batch, rows: Ints) -> Ints:
    """The agent's legal actions for those games of a batch, or an error that names it."""
    answer = consult(
        agent.name, agent.act, batch.for_agents() if agent.reads_batch else batch, rows
    )
    return legal_answer(agent.name, batch.game, batch.states_at(rows), answer)


def ask_each(
    agents: Sequence[Opponent | None], movers: Ints | Flags, batch: Batch, rows: Ints
) -> Ints:
    """Actions for those games, each from the agent whose index it has in `movers`."""
    actions = np.empty(len(rows), np.int64)
    for index, agent in enumerate(agents):
        if agent is not None and (plays := movers == index).any():
            actions[plays] = ask(agent, batch, rows[plays])
    return actions


def consult(name: str, function: Callable[..., Answer], *arguments: Any) -> Answer:
    """Call an agent's code. If it fails or exits, the error names the agent."""
    try:
        return function(*arguments)
    except AgentError:
        raise
    except (Exception, SystemExit) as error:
        if _is_from_signal(error) or _is_our_fault(function, error):
            raise
        raise failure_of(name, error) from error


def failure_of(name: str, error: BaseException) -> AgentError:
    return AgentError(f"agent {name!r} raised {type(error).__name__}: {error}")


def _is_from_signal(error: BaseException) -> bool:
    """A handler, as of SIGTERM, exits from whatever code was running."""
    return isinstance(error, SystemExit) and error.code in [128 + each for each in signal.Signals]


def _is_our_fault(function: Callable[..., Any], error: BaseException) -> bool:
    """Whether a built-in agent failed with none of the user's code running. That is a bug."""
    modules = [type(getattr(function, "__self__", None)).__module__]
    modules += [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    packages = {module.partition(".")[0] for module in modules}
    return not isinstance(error, InputError) and packages <= _OUR_PACKAGES


def answer_array(demand: str, answer: object) -> np.ndarray:
    """`answer` as an array. The error begins with `demand`, which says who must return what."""
    try:
        return np.asarray(answer)
    except Exception as error:
        if isinstance(answer, tuple):  # Many libraries return their actions along with more.
            raise AgentError(f"{demand}, but returned a tuple of {len(answer)} parts") from error
        raise AgentError(f"{demand}, but its answer does not form an array: {error}") from error


def legal_answer(name: str, game: Game, states: Ints, answer: ArrayLike) -> Ints:
    """`answer` as an array, if it holds one legal action for each state."""
    demand = f"agent {name!r} must return integers of shape ({len(states)},)"
    actions = answer_array(demand, answer)
    if actions.shape != (len(states),) or (actions.dtype.kind not in "iu" and actions.size):
        raise AgentError(f"{demand}, but returned {actions.dtype} of shape {actions.shape}")
    actions, states = actions.astype(np.int64), game.as_rows(states)
    if count_illegal(game.config, states, game.num_actions, np.arange(len(states)), actions):
        for state, mask, action in zip(states, game.masks(states), actions.tolist(), strict=True):
            if not 0 <= action < game.num_actions:
                raise AgentError(
                    f"agent {name!r} made an illegal move: {action} is outside the action space"
                )
            if not mask[action]:
                raise AgentError(
                    f"agent {name!r} made an illegal move: {game.why_illegal(state, action)}"
                )
    return actions
