"""A network that reads a state's active features. Neither playing nor training it needs torch."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from dicefort.agents.base import ScoringAgent
from dicefort.agents.networks import activations, layers, lookahead
from dicefort.agents.networks.layers import BIASES, HEAD, UNITS, WEIGHTS, WIDTH, Layers, Pass
from dicefort.agents.networks.lookahead import MARGIN, Estimator, Workspace
from dicefort.agents.networks.seats import by_seat
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT, NetworkShape
from dicefort.agents.networks.vectors import LANES
from dicefort.agents.values import Evaluator, in_chunks
from dicefort.envs.core.features import (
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

_CACHE_LINE = 64
_CACHED_ESTIMATES = 4096
_LARGEST_RANDOM_TABLE = 1024
_STATES_AT_ONCE = 2048


def features_of(game: Game, shape: NetworkShape, has_policy: bool) -> Features:
    if shape.kind == "sparse" and (own := game.hooks.features):
        features: Features = own(game, shape.any_board)
        return features
    if shape.any_board:
        raise InputError(f"any_board needs features of the game's own, unlike a {shape.kind}'s")
    return observation_features(game, with_reward=not has_policy)


def aligned_zeros(length: int, dtype: DTypeLike = np.float32) -> Floats:
    """A vector that lies across cache lines takes twice as long to load."""
    spare = np.zeros(length + _CACHE_LINE, dtype)
    skipped = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[skipped : skipped + length]


def array_shapes(features: int, hidden: Sequence[int], outputs: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, (inputs, units) in enumerate(itertools.pairwise([features, *hidden])):
        shapes |= {f"layer{layer}.weight": (inputs, units), f"layer{layer}.bias": (units,)}
    return shapes | {"head.weight": (outputs, [features, *hidden][-1]), "head.bias": (outputs,)}


def _padded(length: int) -> int:
    return -(-length // LANES) * LANES


class SparseNetwork:
    """With a policy, it reads a decision, and gives each action's logit and then each seat's
    return to go, from the mover on. Without one, it is a value network: see `lookahead`.
    """

    values_every_seat = True

    def __init__(self, shape: NetworkShape, game: Game, has_policy: bool) -> None:
        """The weights begin at 0."""
        if not shape.hidden or shape.value_hidden is not None:
            raise InputError(
                'a sparse network has hidden layers and no value_hidden: use kind = "mlp"'
            )
        self.shape, self.game, self.has_policy = shape, game, has_policy
        self.features = features_of(game, shape, has_policy)
        self.logits = game.num_actions if has_policy else 0
        self.outputs = self.logits + game.num_players if has_policy else 1
        widths = [_padded(width) for width in shape.hidden]
        rows = [self.features.size, *widths[:-1], self.outputs]
        units = [0, *itertools.accumulate(widths[:-1])]
        layout, size = [], 0
        for count, width, first in zip(
            rows, [*widths, widths[-1]], [*units, units[-1]], strict=True
        ):
            layout.append([size, size + count * width, width, first])
            size += count * width + max(width, _padded(self.outputs))
        self.layout: Ints = np.array(layout)
        self.parameters = aligned_zeros(size)

    def arrays(self) -> dict[str, Floats]:
        """Views of the parameters, without their padding."""
        shapes, views = array_shapes(self.features.size, self.shape.hidden, self.outputs), []
        for place in self.layout:
            weights = self.parameters[place[WEIGHTS] : place[BIASES]].reshape(-1, place[WIDTH])
            views += [weights, self.parameters[place[BIASES] :]]
        return {
            name: view[tuple(map(slice, shape))]
            for (name, shape), view in zip(shapes.items(), views, strict=True)
        }

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        for name, view in self.arrays().items():
            view[:] = arrays[name]

    def randomise(self, rng: np.random.Generator) -> None:
        """Large tables stay at 0, so that a rare feature adds no noise before it is learnt."""
        for name, weights in self.arrays().items():
            if name == "head.weight":
                weights[:] = rng.normal(0, 0.1 / math.sqrt(weights.shape[1]), weights.shape)
            elif name.endswith("weight") and name != "layer0.weight":
                weights[:] = rng.normal(0, math.sqrt(2 / len(weights)), weights.shape)
        tables = sorted(self.tables().values(), key=np.size)
        for table in tables:
            if table is tables[0] or table[..., 0].size <= _LARGEST_RANDOM_TABLE:
                table[:] = rng.normal(0, 0.1, table.shape)

    def tables(self) -> dict[str, Floats]:
        """Views of the first layer's rows, with the axes of the features' tables."""
        rows, tables = self.arrays()["layer0.weight"], self.features.tables
        parts = np.split(rows, table_starts(tables)[1:-1])
        return {
            name: part.reshape(*table_shape(axes), -1)
            for (name, axes), part in zip(tables.items(), parts, strict=True)
        }

    def for_game(self, game: Game) -> "SparseNetwork":
        """The same weights, shared rather than copied, on another board or seating."""
        if game == self.game:
            return self
        if not self.shape.any_board or game.name != self.game.name:
            raise InputError(f"this network has learnt {self.game} alone, so cannot play {game}")
        other = object.__new__(type(self))
        vars(other).update(vars(self), game=game)
        other.features = features_of(game, self.shape, self.has_policy)
        if other.features.tables == self.features.tables:
            return other
        # A rule that only one of the games has brings its own tables, which begin at 0.
        other = type(self)(self.shape, game, self.has_policy)
        ours, theirs = self.features.tables, other.features.tables
        if not (ours.items() <= theirs.items() or theirs.items() <= ours.items()):
            raise InputError(f"with any_variant, {game} must have the same features as {self.game}")
        source, target = self.tables(), other.tables()
        for name in source.keys() & target.keys():
            target[name][:] = source[name]
        other.load_arrays(self.arrays() | {"layer0.weight": other.arrays()["layer0.weight"]})
        return other

    def __getstate__(self) -> dict[str, Any]:
        """Rules cannot be pickled, so the game gives its features again."""
        return vars(self) | {"features": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, parameters=aligned_zeros(len(state["parameters"])))
        self.parameters[:] = state["parameters"]
        self.features = features_of(self.game, self.shape, self.has_policy)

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
        game, features = self.game, self.features
        hidden = aligned_zeros(self._hidden_size)
        return Workspace(
            Estimator(self.new_layers(), features.new_list(), hidden, features.scratch.copy()),
            np.zeros(_CACHED_ESTIMATES, np.int64),
            np.empty(_CACHED_ESTIMATES),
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

    def forward(self, states: Ints, seats: Ints) -> tuple[Floats, Pass]:
        """(states, outputs), in which the logits of illegal actions are not set."""
        states, units = self.game.as_rows(states), self._hidden_size
        work = Pass(
            *self.encode(states, seats),
            aligned_zeros(len(states) * units),
            int(units),
            np.empty(self.outputs, np.int64),
            aligned_zeros(layers.BLOCK * units),
            aligned_zeros(self.layout[HEAD, WEIGHTS] - self.layout[0, BIASES]),
        )
        outputs = np.empty((len(states), self.outputs), np.float32)
        layers.forward(self.game.config, states, self.new_layers(), work, self.logits, outputs)
        return outputs, work

    def outputs_for(self, states: Ints, seats: Ints) -> Floats:
        return self.forward(states, seats)[0]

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

    def values(self, states: Ints) -> Doubles:
        """A value network's (states, seats) values, for states as moves leave them."""
        game, values = self.game, np.empty((len(states), self.game.num_players))
        states = game.as_rows(states)

        def fill(first: int) -> None:
            rows = slice(first, first + _STATES_AT_ONCE)
            self.kernels.write_values(game.config, states[rows], self.new_workspace(), values[rows])

        in_parallel(fill, range(0, len(states), _STATES_AT_ONCE))
        return _checked(values)

    def compiled_policy(self) -> CompiledPolicy | None:
        return None if self.has_policy else CompiledPolicy(self.kernels.choose, self.new_workspace)

    def evaluator(self) -> Evaluator:
        return Critic(self) if self.has_policy else AfterstateValues(self)

    def agent(self, seed: int | None = 0, temperature: float = 0.0) -> "SparseAgent":
        return SparseAgent(self, seed, temperature)

    @property
    def _units(self) -> int:
        return int(self.layout[HEAD, UNITS] + self.layout[HEAD, WIDTH])

    @property
    def _hidden_size(self) -> int:
        """The memory for one state's hidden units, and any derivatives that are kept."""
        return self._units * (1 if self.shape.activation == "relu" else 2)


def _checked(answer: Doubles) -> Doubles:
    if math.isnan(answer.sum()):
        raise InputError("a network gave NaN values: its weights are far too large")
    return answer


class AfterstateValues(Evaluator):
    def __init__(self, network: SparseNetwork) -> None:
        super().__init__(network.game)
        self.network = network

    def move_values(self, moves: Moves) -> Doubles:
        return self.network.values(moves.afterstates)


class Critic(Evaluator):
    def __init__(self, network: SparseNetwork) -> None:
        super().__init__(network.game)
        self.network = network

    def decision_values(self, states: Ints) -> Doubles:
        network, movers = self.network, states[:, MOVER]
        to_go = network.outputs_for(states, movers)[:, network.logits :].astype(np.float64)
        lows, highs = network.bounds(states)
        inset = MARGIN * (highs - lows)
        values = self.game.returns(states) + by_seat(_checked(to_go), movers)
        return np.clip(values, lows + inset, highs - inset)


class SparseAgent(ScoringAgent):
    """Plays the likeliest move, or with a value network the best."""

    def __init__(self, network: SparseNetwork, seed: int | None, temperature: float) -> None:
        super().__init__(network.game, seed, temperature)
        self.network = network
        self.evaluator = network.evaluator()

    def scores(self, states: Ints) -> Doubles:
        if self.network.has_policy:
            return in_chunks(self._logits, self.game, states)
        return self.evaluator.score_actions(states) / REWARD_PER_LOGIT

    def compiled_policy(self) -> CompiledPolicy | None:
        return self.network.compiled_policy()

    def for_game(self, game: Game) -> "SparseAgent":
        """This agent on another board or seating, if its network is not tied to one."""
        return self.network.for_game(game).agent(temperature=self.temperature)

    def _logits(self, states: Ints) -> Doubles:
        logits = self.network.outputs_for(states, states[:, MOVER])[:, : self.network.logits]
        return _checked(np.where(self.game.masks(states), logits, -np.inf).astype(np.float64))
