"""Asking agents for their policies, so that a solver can play against them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.external import UsersAgent
from dicefort.agents.networks.compiled import CompiledNetwork
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError, ask, consult
from dicefort.envs.engine.compile import kernel
from dicefort.support.arrays import Doubles, Ints, Masks
from dicefort.support.errors import InputError

SwapSeats = Callable[[Ints], Ints]
Policy = Callable[[Ints], Doubles]
"""From decisions to (decisions, actions) probabilities."""
Players = tuple[Policy | None, Policy | None]
"""Each seat's policy, or None where it plays its best."""

STATES_AT_ONCE = 2048

_ALL_PROBED = 50_000
_PROBED_AT_ONCE = 128
_TRIAL_GAMES = 64
_TRIAL_MOVES = 40
_SAME_CHANCE = 1e-6
_SUM_TOLERANCE = 1e-3
_ALL_FINE = -1


class AgentPolicy:
    """An agent's policy, checked at every call.

    Positions are put to the agent again, with the seats swapped. That shows whether the other seat
    needs solving too, and whether the agent rolls dice of its own that its stated probabilities
    leave out: a best response would foresee those rolls, and win too much.
    """

    def __init__(
        self, agent: Agent, swap_seats: SwapSeats | None, reseeded: Agent | None = None
    ) -> None:
        """`reseeded` is the agent with another seed, which then gives the second answers."""
        self.agent, self.swap_seats = agent, swap_seats
        self._reseeded = agent if reseeded is None else reseeded
        self.depends_on_seat = False
        self.is_seat_blind = _is_seat_blind(agent)
        """If so, only a sample of positions is asked with the seats swapped."""
        self.prepared: dict[int, Any] = {}
        """By seat, what a solver made of its answers, for the next matchup against it."""
        self._asked = 0

    def __call__(self, states: Ints) -> Doubles:
        try:
            chances = _chances_of(self.agent, states)
        except AgentError as error:
            if not isinstance(error.__cause__, LookupError):
                raise
            raise AgentError(
                f"{error}. An exact result asks about every position, even those that no game "
                "reaches, so a table needs a default"
            ) from error.__cause__
        swap_seats = None if self.depends_on_seat else self.swap_seats
        self._asked += len(states)
        in_full = self._asked <= _ALL_PROBED or (swap_seats is not None and not self.is_seat_blind)
        # An odd stride, so as not to fall into step with the order of the positions.
        probed = slice(None, None, 1 if in_full else len(states) // _PROBED_AT_ONCE | 1)
        twins = swap_seats(states[probed]) if swap_seats else states[probed]
        if _differ(chances[probed], answer := _chances_of(self._reseeded, twins)):
            # A network's rounding depends on the size of the batch, so compare like with like.
            is_erratic = _differ(answer, _chances_of(self.agent, twins))
            again = _chances_of(self.agent, states[probed])
            if is_erratic or (in_full and _differ(chances, again)):
                raise self._unknown()
            self.depends_on_seat |= _differ(again, answer)
        return chances

    def confirm(self, played: list[tuple[Ints, Ints]]) -> None:
        """Refuse an agent that, in real games, made moves which it would not make when asked."""
        for states, actions in played:
            if not _chances_of(self.agent, states)[np.arange(len(states)), actions].all():
                raise self._unknown()

    def _unknown(self) -> AgentError:
        return AgentError(
            f"agent {self.agent.name!r} answers the same position differently each time, so its "
            "policy is unknown; an exact result needs an agent that has no memory, does not depend "
            "on its seed or the turn, and is deterministic or defines policy or probabilities"
        )


def agent_policy(spec: object, game: Game, swap_seats: SwapSeats | None) -> AgentPolicy:
    """The policy of an agent as it is. A user's is first tried in real games."""
    policy = AgentPolicy(agent := load_agent(spec, game), swap_seats)
    if isinstance(agent, UsersAgent):
        with agent.keeping_generator():
            policy.confirm(_trial_games(agent))
    return policy


def opponent_policy(spec: object, game: Game, swap_seats: SwapSeats | None = None) -> AgentPolicy:
    """The policy of an env's opponent. An env reseeds it, so the seed must make no difference."""
    if isinstance(spec, Mapping):
        raise InputError(
            "the learner cannot see which opponent of a mixture was drawn, so the state alone has "
            "no exact value: solve against each opponent in turn"
        )
    agent, reseeded = load_agent(spec, game), load_agent(spec, game, seed=1)
    policy = AgentPolicy(agent, swap_seats, reseeded)
    with _keeping_generator(agent):
        reseeded.reseed(1)
        played = _trial_games(reseeded)
        agent.reseed(0)  # Given as an object, it is `reseeded` itself.
        policy.confirm(played)
    return policy


@contextmanager
def _keeping_generator(agent: Agent) -> Iterator[None]:
    """The user may be training the agent, whose exploration must not start over."""
    state = agent.rng.bit_generator.state
    try:
        with agent.keeping_generator() if isinstance(agent, UsersAgent) else nullcontext():
            yield
    finally:
        agent.rng.bit_generator.state = state


def _is_seat_blind(agent: Agent) -> bool:
    """Whether it sees observations alone. From a state, rounding can break a tie by the seat."""
    if (network := agent.network) is not None:
        return network.has_policy and not isinstance(network, CompiledNetwork)
    return agent.is_uniform or (isinstance(agent, UsersAgent) and agent.is_function)


def _trial_games(agent: Agent) -> list[tuple[Ints, Ints]]:
    """States, and the agent's actions in them. A random move now and then varies the games."""
    batch, rows, played = agent.game.batch(_TRIAL_GAMES), np.arange(_TRIAL_GAMES), []
    for move in range(_TRIAL_MOVES):
        actions = ask(agent, batch, rows)
        played.append((batch.states_at(rows), actions))
        batch.step(np.where((rows + move) % 3, actions, batch.random_actions()))
    return played


def _chances_of(agent: Agent, states: Ints) -> Doubles:
    game, name = agent.game, agent.name
    stated = consult(name, agent.probabilities, states.copy())
    answer = consult(name, np.ascontiguousarray, stated, np.float64)
    masks = game.masks(states)
    if answer.shape != masks.shape:
        raise AgentError(
            f"agent {name!r} must give probabilities of shape {masks.shape}, not {answer.shape}"
        )
    chances = np.empty(masks.shape)
    if (wrong := _normalise(answer, masks, chances)) != _ALL_FINE:
        raise AgentError(
            f"the probabilities of agent {name!r} must be shares of 1 among the legal actions, "
            f"but are not in the position {game.write_position(states[wrong])}"
        )
    return chances


def _differ(first: Doubles, second: Doubles) -> bool:
    return bool(np.abs(first - second).max(initial=0) > _SAME_CHANCE)


@kernel
def _normalise(answer: Doubles, masks: Masks, chances: Doubles) -> int:
    """Make each row sum to exactly 1, since a loop would magnify a leak; or return a bad row."""
    for row in range(len(answer)):
        total = 0.0
        for action in range(answer.shape[1]):
            if answer[row, action]:
                if answer[row, action] < 0 or not masks[row, action]:
                    return row
                total += answer[row, action]
        if not abs(total - 1) <= _SUM_TOLERANCE:
            return row
        for action in range(answer.shape[1]):
            chances[row, action] = answer[row, action] * (1 / total)
    return _ALL_FINE
