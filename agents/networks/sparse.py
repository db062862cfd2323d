"""A network that reads a state's active features. Neither playing nor training it needs torch."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from dicefort.agents.networks import activations, estimates, layers, lookahead
from dicefort.agents.networks.base import finite
from dicefort.agents.networks.compiled import (
    Backward,
    CompiledNetwork,
    aligned_empty,
    aligned_zeros,
)
from dicefort.agents.networks.layers import (
    BIASES,
    HEAD,
    UNITS,
    WEIGHTS,
    WIDTH,
    Gradient,
    Layers,
    Pass,
)
from dicefort.agents.networks.lookahead import MARGIN, Estimator, Workspace
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.trainable import (
    Arrays,
    BackUp,
    Examples,
    Stored,
    Transitions,
    check_fit,
)
from dicefort.agents.networks.vectors import LANES
from dicefort.envs.core.features import (
    Axis,
    FeatureList,
    Features,
    observation_features,
    table_shape,
    table_starts,
)
from dicefort.envs.core.game import Game
from dicefort.envs.core.outcomes import new_stack
from dicefort.envs.core.policies import CompiledPolicy
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.rules import MOVER
from dicefort.support.arrays import Doubles, Floats, Ints
from dicefort.support.errors import InputError
from dicefort.support.threads import in_parallel

_CHEAP_FEATURES = 32  # An estimate from so few is as quick as a look-up in a large table.
_LARGEST_RANDOM_TABLE = 1024
_STATES_AT_ONCE, _BACK_UPS_AT_ONCE = 2048, 256
_FIRST_LAYER, _STORED_ROWS = "layer0.weight", "layer0.rows"


def features_of(game: Game, shape: NetworkShape, has_policy: bool) -> Features:
    if shape.kind == "sparse" and (own := game.hooks.features):
        features: Features = own(game, shape.any_board)
        return features
    if shape.any_board:
        raise InputError(f"any_board needs features of the game's own, unlike a {shape.kind}'s")
    return observation_features(game, with_reward=not has_policy)


def array_shapes(features: int, hidden: Sequence[int], outputs: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, (inputs, units) in enumerate(itertools.pairwise([features, *hidden])):
        shapes |= {f"layer{layer}.weight": (inputs, units), f"layer{layer}.bias": (units,)}
    return shapes | {"head.weight": (outputs, [features, *hidden][-1]), "head.bias": (outputs,)}


def _padded(length: int) -> int:
    return -(-length // LANES) * LANES


class SparseNetwork(CompiledNetwork):
    """With a policy it reads decisions, and without one what a move leaves: see `lookahead`."""

    keys = ("hidden", "activation", "any_board")

    def __init__(self, shape: NetworkShape, game: Game, has_policy: bool) -> None:
        super().__init__(shape, game, has_policy)
        if shape.any_board and has_policy:
            raise InputError('a sparse network with any_board learns only by algorithm = "td"')
        if not shape.hidden or shape.value_hidden is not None:
            raise InputError(
                'a sparse network has hidden layers and no value_hidden: use kind = "mlp"'
            )
        self.features = features_of(game, shape, has_policy)
        self.features_version = self.features.version
        self.before_roll = self.features.before_roll and not has_policy
        self.logit_count = game.num_actions if has_policy else 0
        self.output_count = self.logit_count + game.num_players if has_policy else 1
        widths = [_padded(width) for width in shape.hidden]
        rows = [self.features.size, *widths[:-1], self.output_count]
        units = [0, *itertools.accumulate(widths[:-1])]
        layout, size = [], 0
        for count, width, first in zip(
            rows, [*widths, widths[-1]], [*units, units[-1]], strict=True
        ):
            layout.append([size, size + count * width, width, first])
            size += count * width + max(width, _padded(self.output_count))
        self.layout: Ints = np.array(layout)
        self.parameters, self.first_layer_size = aligned_zeros(size), layout[0][BIASES]
        self._multipliers = estimates.new_multipliers(game.state_size)
        self._is_fixed = np.array(False)
        """Whether estimates may outlive a call. All networks with these weights share the flag."""

    @classmethod
    def restore(cls, shape: NetworkShape, game: Game, stored: Stored) -> Self:
        arrays, size = dict(stored.arrays), features_of(game, shape, stored.has_policy).size
        rows = arrays.pop(_STORED_ROWS, np.zeros(()))
        if rows.ndim != 1 or rows.dtype.kind != "i" or ((rows < 0) | (rows >= size)).any():
            raise InputError(f"the weights in {stored.path} do not fit the game's features")
        outputs = game.num_actions + game.num_players if stored.has_policy else 1
        check_fit(array_shapes(len(rows), shape.hidden, outputs), arrays, stored.path)
        network = cls(shape, game, stored.has_policy)
        for name, view in network.arrays().items():
            view[rows if name == _FIRST_LAYER else ...] = arrays[name]
        network._is_fixed[...] = True
        return network

    def stored_arrays(self, dtype: DTypeLike) -> Arrays:
        """Most features never occur, so only the first layer's rows that are not 0 are stored."""
        arrays = self.arrays()
        rows = np.flatnonzero(arrays[_FIRST_LAYER].any(axis=1)).astype(np.int32)
        return {
            **arrays,
            _FIRST_LAYER: arrays[_FIRST_LAYER][rows].astype(dtype),
            _STORED_ROWS: rows,
        }

    def arrays(self) -> dict[str, Floats]:
        """Views of the parameters, without their padding."""
        self._is_fixed[...] = False  # Whoever holds a view may write to it.
        shapes, views = array_shapes(self.features.size, self.shape.hidden, self.output_count), []
        for place in self.layout:
            weights = self.parameters[place[WEIGHTS] : place[BIASES]].reshape(-1, place[WIDTH])
            views += [weights, self.parameters[place[BIASES] :]]
        return {
            name: view[tuple(map(slice, shape))]
            for (name, shape), view in zip(shapes.items(), views, strict=True)
        }

    def randomise(self, rng: np.random.Generator) -> None:
        """Large tables stay at 0, so that a rare feature adds no noise before it is learnt."""
        for name, weights in self.arrays().items():
            if name == "head.weight":
                weights[:] = rng.normal(0, 0.1 / math.sqrt(weights.shape[1]), weights.shape)
            elif name.endswith("weight") and name != _FIRST_LAYER:
                weights[:] = rng.normal(0, math.sqrt(2 / len(weights)), weights.shape)
        tables = sorted(self.tables().values(), key=np.size)
        for table in tables:
            if table is tables[0] or table[..., 0].size <= _LARGEST_RANDOM_TABLE:
                table[:] = rng.normal(0, 0.1, table.shape)

    def tables(self) -> dict[str, Floats]:
        """Views of the first layer's rows, with the axes of the features' tables."""
        rows, tables = self.arrays()[_FIRST_LAYER], self.features.tables
        parts = np.split(rows, table_starts(tables)[1:-1])
        return {
            name: part.reshape(*table_shape(axes), -1)
            for (name, axes), part in zip(tables.items(), parts, strict=True)
        }

    def can_seed(self, game: Game, for_values: bool) -> bool:
        """The observation's entries have no names to follow to another variant."""
        can_follow = game == self.game or "observation" not in self.features.tables
        return can_follow and self.has_policy != for_values

    def copy_from(self, source: Self) -> bool:
        """Features and actions are matched by name. Those that the source lacks begin at 0."""
        if source.shape.hidden != self.shape.hidden:
            return False
        self.parameters[:] = 0
        old, new = source.tables(), self.tables()
        for name in old.keys() & new.keys():
            axes = source.features.tables[name], self.features.tables[name]
            _copy_common(old[name], new[name], *axes)
        old = source.arrays()
        for name, weights in self.arrays().items():
            if name.startswith("head."):
                _copy_common(old[name], weights, [source._output_names()], [self._output_names()])
            elif name != _FIRST_LAYER:
                weights[:] = old[name]
        return True

    def _output_names(self) -> list[str]:
        actions = [self.game.describe(action) for action in range(self.logit_count)]
        if len(set(actions)) < len(actions):
            actions = [f"action {action}" for action in range(self.logit_count)]
        values = range(self.output_count - self.logit_count)
        return [*actions, *(f"\0value {place}" for place in values)]

    @classmethod
    def plays_variant(cls, shape: NetworkShape, own: Game, game: Game) -> bool:
        """A house rule only adds features, whereas it changes an `mlp`'s observation."""
        is_same_board = shape.kind == "sparse" and own.differs_only_in_house_rules(game)
        return is_same_board or super().plays_variant(shape, own, game)

    def for_game(self, game: Game) -> Self:
        if game == self.game or not self.plays_variant(self.shape, self.game, game):
            return super().for_game(game)
        other = object.__new__(type(self))
        vars(other).update(vars(self), game=game)
        other._multipliers = estimates.new_multipliers(game.state_size)
        other.features = features_of(game, self.shape, self.has_policy)
        if other.features.tables == self.features.tables:
            return other
        # A rule that only one of the games has brings its own tables, which begin at 0.
        ours, theirs = self.features.tables, other.features.tables
        if not (ours.items() <= theirs.items() or theirs.items() <= ours.items()):
            raise InputError(f"with any_variant, {game} must have the same features as {self.game}")
        other = type(self)(self.shape, game, self.has_policy)
        other.copy_from(self)
        return other

    def __getstate__(self) -> dict[str, Any]:
        """Rules cannot be pickled, so the game gives its features again."""
        return vars(self) | {"features": None, "_multipliers": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.features = features_of(self.game, self.shape, self.has_policy)
        self._multipliers = estimates.new_multipliers(self.game.state_size)

    @property
    def kernels(self) -> lookahead.Kernels:
        features = self.features
        return lookahead.kernels(
            self.game.rules, features.write, features.bounds, features.before_roll, features.known
        )

    def new_layers(self) -> Layers:
        widest = self.layout[:, WIDTH].max()
        active = FeatureList(np.empty(widest, np.uint32), aligned_zeros(widest), np.zeros(2, int))
        activation = activations.NAMES.index(self.shape.activation)
        return Layers(self.parameters, self.layout, activation, self._units, active)

    def new_workspace(self) -> Workspace:
        """A checkpoint's estimates last, since games pass through the same early positions."""
        game, features = self.game, self.features
        hidden = aligned_zeros(self._hidden_size)
        lasts = self._is_fixed and features.most > _CHEAP_FEATURES
        table = estimates.lasting_table() if lasts else estimates.new_table()
        return Workspace(
            Estimator(self.new_layers(), features.new_list(), hidden, features.scratch.copy()),
            estimates.Cache(self._multipliers, table),
            game.new_scratch(),
            np.empty(game.num_actions, np.int64),
            np.empty(game.state_size, np.int64),
            new_stack(game.state_size),
            new_stack(game.state_size),
        )

    def encode(self, states: Ints, seats: Ints) -> tuple[FeatureList, Ints]:
        """The features that `seats` see, and where each state's begin."""
        found, starts = self.features.new_list(len(states)), np.empty(len(states) + 1, np.int64)
        scratch, seats = self.features.scratch.copy(), np.ascontiguousarray(seats)
        self.kernels.encode(self.game.config, states, seats, scratch, found, starts)
        return found, starts

    def forward(self, states: Ints, picks: Ints) -> tuple[Floats, Backward]:
        """`picks` are the viewers. The logits of illegal actions are not set."""
        states, units = self.game.as_rows(states), self._hidden_size
        work = Pass(
            *self.encode(states, picks),
            aligned_empty(len(states) * units),
            int(units),
            np.empty(self.output_count, np.int64),
            aligned_empty(layers.BLOCK * units),
            aligned_empty(self.layout[HEAD, WEIGHTS] - self.layout[0, BIASES]),
        )
        outputs = np.empty((len(states), self.output_count), np.float32)
        arguments = self.game.config, states, self.new_layers(), work, self.logit_count
        layers.forward(*arguments, outputs)

        def backward(by_output: Floats, gradient: Gradient) -> None:
            layers.backward(*arguments, by_output, gradient)

        return outputs, backward

    def values_in(self, states: Ints, outputs: Floats) -> Doubles:
        lows, highs = self.bounds(states)
        inset = MARGIN * (highs - lows)
        return np.clip(super().values_in(states, outputs), lows + inset, highs - inset)

    def viewers(self, states: Ints) -> tuple[Ints, Ints]:
        """The rows and seats that a value network is asked about: none whose reward is settled."""
        is_asked = np.less(*self.bounds(states))
        if self.game.num_sides == 2:
            is_asked &= states[:, MOVER, None] == np.arange(self.game.num_players)
        rows, seats = is_asked.nonzero()
        return rows, seats

    def bounds(self, states: Ints) -> tuple[Doubles, Doubles]:
        """The least and the most that each seat can end with; equal once that is settled."""
        lows, highs = np.empty((2, len(states), self.game.num_players))
        self.kernels.write_bounds(self.game.config, self.game.as_rows(states), lows, highs)
        return lows, highs

    def move_values(self, moves: Moves) -> Doubles:
        return self.position_values(moves.afterstates)

    def values_of(self, played: Transitions) -> Doubles:
        return self.position_values(played.positions)

    def position_values(self, states: Ints) -> Doubles:
        """A value network's (states, seats) values, for states as moves leave them."""
        game, values = self.game, np.empty((len(states), self.game.num_players))
        states = game.as_rows(states)

        def fill(first: int) -> None:
            rows = slice(first, first + _STATES_AT_ONCE)
            self.kernels.write_values(game.config, states[rows], self.new_workspace(), values[rows])

        in_parallel(fill, range(0, len(states), _STATES_AT_ONCE))
        return finite(values)

    def back_up(self, positions: Ints, decisions: Ints) -> BackUp:
        game, count = self.game, len(positions)
        values, best = np.zeros((count, game.num_players)), np.empty(count, np.int64)

        def fill(first: int) -> None:
            rows, work = slice(first, first + _BACK_UPS_AT_ONCE), self.new_workspace()
            self.kernels.back_up(
                game.config, positions[rows], decisions[rows], work, values[rows], best[rows]
            )

        in_parallel(fill, range(0, count, _BACK_UPS_AT_ONCE))
        return BackUp(values, best)

    def examples(self, played: Transitions, targets: Doubles) -> Examples:
        """Each target is where the viewer's value lies between its bounds, from 0 to 1."""
        (lows, highs), asked = self.bounds(played.positions), self.viewers(played.positions)
        places = ((targets - lows)[asked] / (highs - lows)[asked]).clip(0, 1).astype(np.float32)
        return Examples(played.positions[asked[0]], asked[1], places[:, None], _cross_entropy)

    def compiled_policy(self) -> CompiledPolicy | None:
        return None if self.has_policy else CompiledPolicy(self.kernels.choose, self.new_workspace)

    @property
    def _units(self) -> int:
        return int(self.layout[HEAD, UNITS] + self.layout[HEAD, WIDTH])

    @property
    def _hidden_size(self) -> int:
        """The memory for one state's hidden units, and any derivatives that are kept."""
        return self._units * (1 if self.shape.activation == "relu" else 2)


def _cross_entropy(logits: Floats, targets: Floats) -> tuple[Floats, float]:
    """Its gradient, and the sum of squared errors."""
    errors: Floats = (1 + np.tanh(logits / 2)) / 2 - targets
    return errors, float(np.square(errors).sum())


def _copy_common(
    old: np.ndarray, new: np.ndarray, old_axes: Sequence[Axis], new_axes: Sequence[Axis]
) -> None:
    taken, given = [], []
    for before, after in zip(map(_places, old_axes), map(_places, new_axes), strict=True):
        common = [name for name in before if name in after]
        taken.append(np.array([before[name] for name in common], int))
        given.append(np.array([after[name] for name in common], int))
    new[np.ix_(*given)] = old[np.ix_(*taken)]


def _places(axis: Axis) -> dict[object, int]:
    names = range(axis) if isinstance(axis, int) else axis
    return {name: place for place, name in enumerate(names)}
