"""What a network adds to be trained by `ppo` and `td`, and stored in a checkpoint."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from dicefort.agents.networks.base import Network
from dicefort.agents.networks.seats import from_seat
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.values import best_values, for_movers
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves, distinct_rows, roll_every_way
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.support.arrays import Doubles, Floats, Ints
from dicefort.support.errors import InputError

Arrays = Mapping[str, np.ndarray]


class Transitions(NamedTuple):
    """Moves that were played."""

    decisions: Ints
    actions: Ints
    positions: Ints
    """What each move left: before its dice if the network is `before_roll`, and else after."""


class Examples(NamedTuple):
    """Inputs to `forward`, and what its outputs should be."""

    states: Ints
    picks: Ints
    targets: Floats
    loss: Callable[[Floats, Floats], tuple[Floats, float]]
    """From outputs and their targets: the loss's gradient by each output, and a sum to log."""


class BackUp(NamedTuple):
    values: Doubles
    """(positions, seats): the mean over each position's dice of the best reply's value."""
    best: Ints
    """The best action in each decision."""
    scores: Doubles | None = None
    """(decisions, actions): each move's value to its mover. A policy learns from these."""
    best_values: Doubles | None = None
    """(decisions, seats): the best action's values. With these, `values_of` is not asked."""


class Stored(NamedTuple):
    """What a checkpoint holds."""

    path: Path
    arrays: Arrays
    has_policy: bool
    values_every_seat: bool


class TrainableNetwork(Network, ABC):
    """A kind of network is a subclass of `CompiledNetwork` or of `TorchNetwork`."""

    keys: ClassVar[tuple[str, ...]] = ("hidden", "activation")
    """The keys of `[network]` that it heeds."""
    recipe_defaults: ClassVar[Mapping[str, Any]] = {}
    """What a recipe derives for it, by keys like `optimiser.epsilon`."""
    mixes_boards: ClassVar[bool] = False
    """Whether a recipe's many boards become one game that draws its board. Otherwise each has a
    batch, whose games share their openings' values: a sparse network learns twice as fast so."""
    fewest_to_share = 128
    """So many states are not worth a second thread."""
    values_every_seat = True
    features_version: int | None = None
    """Of the inputs that the engine works out for it; None if it reads the observation alone."""

    @classmethod
    @abstractmethod
    def new(cls, shape: NetworkShape, game: Game, for_values: bool, seed: int) -> Self:
        """With random weights. It is to learn the values of moves, or else a policy."""

    @classmethod
    @abstractmethod
    def restore(cls, shape: NetworkShape, game: Game, stored: Stored) -> Self: ...

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """The weights by name."""

    @abstractmethod
    def load_arrays(self, arrays: Arrays) -> None: ...

    @abstractmethod
    def outputs(self, states: Ints, picks: Ints) -> Floats:
        """The last layer, on which an algorithm puts its loss.

        A policy network gives each action's logit, and then each seat's return to go from the mover
        on. `picks` has a number for each state: there, its mover. A value network's `examples`
        choose their own picks, such as the seat or the move to value.
        """

    def stored_arrays(self, dtype: DTypeLike) -> Arrays:
        """For a checkpoint. A kind may store its largest arrays as `dtype`."""
        return self.arrays()

    @classmethod
    def plays_variant(cls, shape: NetworkShape, own: Game, game: Game) -> bool:
        """Whether `for_game` can take a network that has learnt `own` to another `game`."""
        return shape.any_board and own.name == game.name

    def can_seed(self, game: Game, for_values: bool) -> bool:
        """Whether a new network of this kind could start from these weights."""
        return game == self.game

    def copy_from(self, source: Self) -> bool:
        """Start from a network that `can_seed` this one; False if their sizes differ."""
        if shapes_of(arrays := source.arrays()) != shapes_of(self.arrays()):
            return False
        self.load_arrays(arrays)
        return True

    # What `td` asks for. These defaults train a critic.

    def values_of(self, played: Transitions) -> Doubles:
        """(transitions, seats): the estimates that `examples` would correct."""
        return self.evaluator().values(played.positions)

    def examples(self, played: Transitions, targets: Doubles) -> Examples:
        """What moves `values_of(played)` towards `targets`."""
        is_live = played.positions[:, MOVER] != NOBODY
        states, movers = played.positions[is_live], played.positions[is_live, MOVER]
        to_go = from_seat(targets[is_live] - self.game.returns(states), movers)
        return Examples(states, movers, to_go.astype(np.float32), squared_error)

    def back_up(self, positions: Ints, decisions: Ints) -> BackUp:
        """One call serves both, since the decisions are mostly among the positions' outcomes."""
        game, outcomes = self.game, roll_every_way(self.game, positions)
        is_live = outcomes.states[:, MOVER] != NOBODY
        asked = np.concatenate([decisions, outcomes.states[is_live]])
        firsts, copies = distinct_rows(asked)
        moves = Moves(game, asked[firsts])
        move_values, values = self.evaluator().move_values(moves), game.returns(outcomes.states)
        values[is_live] = best_values(moves, move_values)[copies[len(decisions) :]]
        scores = moves.by_action(for_movers(moves, move_values), -np.inf)[copies[: len(decisions)]]
        return BackUp(outcomes.expectation(values), scores.argmax(axis=1), scores)


def squared_error(outputs: Floats, targets: Floats) -> tuple[Floats, float]:
    """Of the last outputs, which are a value for each seat."""
    gradient, seats = np.zeros_like(outputs), targets.shape[1]
    errors = outputs[:, -seats:] - targets
    gradient[:, -seats:] = 2 * errors / seats
    return gradient, float(np.square(errors).sum()) / seats


def shapes_of(arrays: Arrays) -> dict[str, tuple[int, ...]]:
    return {name: tuple(array.shape) for name, array in arrays.items()}


def check_fit(shapes: Mapping[str, tuple[int, ...]], arrays: Arrays, path: Path) -> None:
    for name in sorted({*shapes, *arrays}):
        if name not in shapes or name not in arrays or shapes[name] != arrays[name].shape:
            raise InputError(f"the weights in {path} do not fit the network it describes: {name}")
