"""What every network can do, and the agent and evaluator that serve them all."""

from collections.abc import Callable
from typing import Self

import numpy as np

from dicefort.agents.base import ScoringAgent
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT, NetworkShape
from dicefort.agents.values import MOVES_AT_ONCE, Answer, Evaluator, for_movers, in_chunks
from dicefort.envs.core.game import Game
from dicefort.envs.core.policies import CompiledPolicy
from dicefort.envs.core.tree import Moves
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError


class Network:
    """Weights that give a policy or values, for many states at once.

    A *policy network* defines `logits`, and `values` if it has a critic. A *value network* has no
    policy of its own: it defines `move_values`, and plays the best move.
    """

    has_policy = True
    has_values = True
    before_roll = False
    """Whether it can value a move without trying each way that the dice then fall."""
    moves_at_once = MOVES_AT_ONCE
    """How many legal moves' worth of states one call should be given."""
    is_thread_safe = True

    def __init__(self, shape: NetworkShape, game: Game) -> None:
        self.shape, self.game = shape, game

    def logits(self, states: Ints) -> Doubles:
        """(states, actions), with -inf for illegal actions."""
        moves = Moves(self.game, states)
        values = for_movers(moves, self.move_values(moves))
        return moves.by_action(values, -np.inf) / REWARD_PER_LOGIT

    def values(self, states: Ints) -> Doubles:
        """The critic's (states, seats) estimate of the total reward, at decisions."""
        raise NotImplementedError

    def logits_and_values(self, states: Ints) -> tuple[Doubles, Doubles]:
        return self.logits(states), self.values(states)

    def move_values(self, moves: Moves) -> Doubles:
        """(moves, seats): the total reward that each move leads to."""
        raise NotImplementedError

    def best_actions(self, states: Ints) -> Ints:
        best: Ints = self.logits(states).argmax(axis=1)
        return best

    def compiled_policy(self) -> CompiledPolicy | None:
        """`best_actions` as a compiled rule, if it has such a form."""
        return None

    def for_game(self, game: Game) -> Self:
        """The same weights on another variant. They are shared, if its inputs are the same."""
        if game != self.game:
            raise InputError(f"this network has learnt {self.game} alone, so cannot play {game}")
        return self

    def agent(self, seed: int | None = 0, temperature: float = 0.0) -> "NetworkAgent":
        return NetworkAgent(self, seed, temperature)

    def evaluator(self) -> Evaluator:
        return NetworkValues(self)


class NetworkValues(Evaluator):
    """A policy network's critic, or a value network's values of moves."""

    def __init__(self, network: Network) -> None:
        super().__init__(network.game)
        self.network, self.before_roll = network, network.before_roll

    def decision_values(self, states: Ints) -> Doubles:
        if self.network.has_policy:
            return self.network.values(states)
        return super().decision_values(states)

    def move_values(self, moves: Moves) -> Doubles:
        if self.network.has_policy:
            return super().move_values(moves)
        return self.network.move_values(moves)


class NetworkAgent(ScoringAgent):
    """Plays the likeliest move; at temperature 1, each move with the network's probability."""

    network: Network

    def __init__(self, network: Network, seed: int | None = 0, temperature: float = 0.0) -> None:
        super().__init__(network.game, seed, temperature)
        self._network, self.values_moves = network, not network.has_policy
        if self.network is None:  # A user's subclass of `TorchAgent` may have its own.
            self.network = network
        self.evaluator = network.evaluator() if network.has_values else None

    def scores(self, states: Ints) -> Doubles:
        return self._in_chunks(self._network.logits, states)

    def best_actions(self, states: Ints) -> Ints:
        return self._in_chunks(self._network.best_actions, states)

    def compiled_policy(self) -> CompiledPolicy | None:
        return None if self.temperature else self._network.compiled_policy()

    def for_game(self, game: Game) -> "NetworkAgent":
        """Return this agent for `game`, another board or seating, if its network allows that."""
        return self._network.for_game(game).agent(temperature=self.temperature)

    def looks_alike(self, game: Game) -> bool:
        """Return whether the variant `game` has observations and actions of the same sizes."""
        shapes = {
            (each.name, each.observation_size, each.num_actions) for each in (game, self.game)
        }
        return len(shapes) == 1

    def _in_chunks(self, work: Callable[[Ints], Answer], states: Ints) -> Answer:
        network = self._network
        return in_chunks(work, self.game, states, network.moves_at_once, network.is_thread_safe)


def legal_logits(game: Game, states: Ints, logits: np.ndarray) -> Doubles:
    """`logits` with -inf for illegal actions, whatever those entries held."""
    masked = np.where(game.masks(states), logits, -np.inf).astype(np.float64)
    finite(masked.max(axis=1))
    return masked


def finite(answer: np.ndarray) -> Doubles:
    """A network's answer. Finite weights can still overflow, so it is checked."""
    if not np.isfinite(answer).all():
        raise InputError("a network gave NaN or infinite values: its weights are far too large")
    return answer.astype(np.float64, copy=False)
