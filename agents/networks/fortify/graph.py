"""The graph network: one set of weights for any board and seating, with sudden death or without.

It gives a *score* to each move, and a *standing* to each side. In a value network, the sides'
chances of winning are the softmax of their standings, with the move's score added to the mover's.
In a policy network the scores are the logits and the standings are the returns to go, and the
mover's has the best of a second score, the critic's, added to it.
"""

import copy
import itertools
import math
from collections.abc import Callable
from typing import ClassVar, Self, TypeVar

import numpy as np

from dicefort.agents.networks.base import finite
from dicefort.agents.networks.compiled import Backward, CompiledNetwork, aligned_zeros
from dicefort.agents.networks.fortify import graph_inputs
from dicefort.agents.networks.fortify.graph_heads import Asked, write_values
from dicefort.agents.networks.fortify.graph_layers import Weights
from dicefort.agents.networks.fortify.graph_pass import (
    CRITIC,
    MOVES,
    GraphPass,
    split,
    weight_sizes,
)
from dicefort.agents.networks.layers import Gradient
from dicefort.agents.networks.lookahead import MARGIN
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.trainable import BackUp, Examples, Transitions
from dicefort.agents.networks.vectors import LANES
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves, distinct_rows, roll_every_way
from dicefort.envs.engine.rules import LEGAL_AT, MOVER, NOBODY, OUT
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import ROLL
from dicefort.support.arrays import Doubles, Flags, Floats, Ints
from dicefort.support.errors import InputError
from dicefort.support.threads import in_parallel, usable_cores

Result = TypeVar("Result")

_FLOATS_AT_ONCE = 1 << 20  # In one layer's vectors, which bounds a pass's memory.


class GraphNetwork(CompiledNetwork):
    keys = ("channels", "layers", "activation", "any_board")
    recipe_defaults: ClassVar = {"optimiser.muon": True, "optimiser.later_layers_rate": 1.0}
    mixes_boards = True
    fewest_to_share = 32
    features_version = graph_inputs.VERSION
    game: Fortify

    def __init__(self, shape: NetworkShape, game: Game, has_policy: bool) -> None:
        super().__init__(shape, game, has_policy)
        if shape.activation != "relu":
            raise InputError('a graph network has only activation = "relu"')
        self.before_roll = not has_policy
        self._padded_channels = -(-shape.channels // LANES) * LANES
        sizes = self._sizes = weight_sizes(self._padded_channels, shape.layers, has_policy)
        self.parameters, self.first_layer_size = aligned_zeros(sum(sizes)), sum(sizes[:2])
        self.hidden_matrices = 2 * shape.layers, 2 * self._padded_channels, self._padded_channels
        self._fit(game)

    def _fit(self, game: Game) -> None:
        if not isinstance(game, Fortify):
            raise InputError(f"a graph network plays only fortify, not {game.name}")
        self.game, self._most_lines = game, max(len(board.edges) for board in game.boards)
        self.states_at_once = max(_FLOATS_AT_ONCE // (game.num_nodes * self._padded_channels), 1)

    def for_game(self, game: Game) -> Self:
        if game == self.game:
            return self
        other = copy.copy(self)
        other.parameters = self.parameters
        other._fit(game)
        return other

    def can_seed(self, game: Game, for_values: bool) -> bool:
        return isinstance(game, Fortify) and self.has_policy != for_values

    # Weights.

    def _weights_in(self, flat: Floats) -> Weights:
        return Weights._make(split(flat, self._sizes))

    def arrays(self) -> dict[str, Floats]:
        """Views, without their padding. A layer's four matrices multiply a node's own vector, its
        neighbours', the mean and the rival's.
        """
        channels, padded = self.shape.channels, self._padded_channels
        weights = self._weights_in(self.parameters)._asdict()
        views = {name: flat.reshape(-1, padded)[:, :channels] for name, flat in weights.items()}
        mixing = weights["mixing"].reshape(-1, 4, padded, padded)
        return views | {"mixing": mixing[..., :channels, :channels]}

    def randomise(self, rng: np.random.Generator) -> None:
        """The heads stay at 0, so that every move begins as good as another."""
        arrays, inputs = self.arrays(), graph_inputs.NODE_INPUTS
        fans = {"node_input": inputs, "graph_input": inputs, "mixing": 6 * self.shape.channels}
        for name, fan_in in fans.items():
            arrays[name][:] = rng.normal(0, 1 / math.sqrt(fan_in), arrays[name].shape)

    # Passes.

    def _run(self, states: Ints, for_gradient: bool = False) -> GraphPass:
        graphs = graph_inputs.encode(self.game, states, self._most_lines)
        return GraphPass(graphs, self._weights_in(self.parameters), for_gradient)

    def _judge(self, states: Ints, parents: Ints, actions: Ints) -> tuple[Floats, Floats]:
        """Each move's score and each state's standings. The rolls of one turn share a pass."""
        turns = states[:, : self.game.config[LEGAL_AT]].copy()
        turns[:, ROLL] = 0
        firsts, copies = distinct_rows(turns)
        done = self._run(states[firsts])
        asked = Asked(self.game.config, states, done.graphs.starts[copies], parents, actions)
        return done.scores(asked), done.standings(asked)

    def _in_parts(self, work: Callable[[slice], Result], count: int) -> list[Result]:
        cores = min(usable_cores(), max(count // self.fewest_to_share, 1))
        parts = cores * -(-count // (cores * self.states_at_once))
        bounds = sorted({count * part // max(parts, 1) for part in range(parts + 1)})
        return in_parallel(work, [slice(*pair) for pair in itertools.pairwise(bounds)])

    def forward(self, states: Ints, picks: Ints) -> tuple[Floats, Backward]:
        """A value network's `picks` are actions, and its outputs each side's logit."""
        states = self.game.as_rows(states)
        done = self._run(states, for_gradient=True)
        if self.has_policy:
            return self._policy_outputs(done, states)
        rows, sides = np.arange(len(states)), states[:, MOVER] % self.game.num_sides
        asked = Asked(
            self.game.config, states, done.graphs.starts, rows, np.ascontiguousarray(picks)
        )

        def backward(by_output: Floats, gradient: Gradient) -> None:
            done.backward(
                by_output, [(asked, MOVES, by_output[rows, sides])], self._touch(gradient)
            )

        logits = done.standings(asked)
        logits[rows, sides] += done.scores(asked)
        return logits, backward

    def _touch(self, gradient: Gradient) -> Weights:
        gradient.touched[:] = True
        return self._weights_in(gradient.values)

    # With a policy.

    def _policy_outputs(self, done: GraphPass, states: Ints) -> tuple[Floats, Backward]:
        game, moves = self.game, Moves(self.game, states)
        asked = Asked(game.config, states, done.graphs.starts, moves.parents, moves.actions)
        critics = finite(done.scores(asked, CRITIC))
        best = moves.best(critics)
        rows = np.arange(len(states))[:, None]
        sides = (states[:, MOVER, None] + np.arange(game.num_players)) % game.num_sides
        to_go = np.where(self._are_out(states)[:, : game.num_sides], 0, done.standings(asked))
        to_go[rows[:, 0], sides[:, 0]] += critics[best]
        outputs = np.zeros((len(states), game.num_actions + game.num_players), np.float32)
        outputs[moves.parents, moves.actions] = done.scores(asked)
        outputs[:, game.num_actions :] = to_go[rows, sides]

        def backward(by_output: Floats, gradient: Gradient) -> None:
            by_to_go = np.zeros_like(to_go)
            np.add.at(by_to_go, (rows, sides), by_output[:, game.num_actions :])
            only_best = asked._replace(parents=moves.parents[best], actions=moves.actions[best])
            by_scores = [
                (asked, MOVES, by_output[moves.parents, moves.actions]),
                (only_best, CRITIC, by_to_go[rows[:, 0], sides[:, 0]]),
            ]
            done.backward(by_to_go, by_scores, self._touch(gradient))

        return outputs, backward

    def outputs(self, states: Ints, picks: Ints) -> Floats:
        if not self.has_policy:
            return super().outputs(states, picks)
        states, width = self.game.as_rows(states), self.game.num_actions + self.game.num_players
        outputs = np.empty((len(states), width), np.float32)

        def fill(rows: slice) -> None:
            outputs[rows] = self._policy_outputs(self._run(states[rows]), states[rows])[0]

        self._in_parts(fill, len(states))
        return outputs

    def values_in(self, states: Ints, outputs: Floats) -> Doubles:
        values, lowest = super().values_in(states, outputs), self._loss
        return np.where(self._are_out(states), lowest, values.clip(lowest + MARGIN, 1 - MARGIN))

    # Without one.

    @property
    def _loss(self) -> float:
        return -1 / (self.game.num_sides - 1)

    def _are_out(self, states: Ints) -> Flags:
        """(states, seats), whose first columns are also the sides'."""
        are_out: Flags = states[:, OUT, None] >> np.arange(self.game.num_players) & 1 == 1
        return are_out

    def _values(self, states: Ints, parents: Ints, scores: Floats, standings: Floats) -> Doubles:
        values = np.empty((len(parents), self.game.num_players))
        write_values(self.game.config, states, parents, scores, standings, values)
        return finite(values)

    def move_values(self, moves: Moves) -> Doubles:
        values = np.empty((len(moves), self.game.num_players))

        def fill(rows: slice) -> None:
            part = slice(moves.starts[rows.start], moves.starts[rows.stop])
            asked, parents = np.unique(moves.parents[part], return_inverse=True)
            if len(asked):  # A state that is over has no moves.
                states = moves.states[asked]
                scores, standings = self._judge(states, parents, moves.actions[part])
                values[part] = self._values(states, parents, scores, standings)

        self._in_parts(fill, len(moves.states))
        return values

    def back_up(self, positions: Ints, decisions: Ints) -> BackUp:
        game, best = self.game, np.empty(len(decisions), np.int64)
        values, best_values = np.empty((2, len(positions), game.num_players))

        def fill(rows: slice) -> None:
            outcomes, count = roll_every_way(game, positions[rows]), rows.stop - rows.start
            is_live = outcomes.states[:, MOVER] != NOBODY
            moves = Moves(game, np.concatenate([decisions[rows], outcomes.states[is_live]]))
            scores, standings = self._judge(moves.states, moves.parents, moves.actions)
            chosen = moves.best(finite(scores))
            found = self._values(moves.states, moves.parents[chosen], scores[chosen], standings)
            reached = game.returns(outcomes.states)
            reached[is_live] = found[count:]
            values[rows] = outcomes.expectation(reached)
            best[rows], best_values[rows] = moves.actions[chosen[:count]], found[:count]

        self._in_parts(fill, len(positions))
        return BackUp(values, best, best_values=best_values)

    def examples(self, played: Transitions, targets: Doubles) -> Examples:
        """Each target is a side's chance of winning."""
        sides = self.game.num_sides
        chances = (targets[:, :sides] - self._loss).clip(MARGIN, 1 - self._loss)
        chances[self._are_out(played.decisions)[:, :sides]] = 0
        chances /= chances.sum(axis=1, keepdims=True)
        return Examples(
            played.decisions, played.actions, chances.astype(np.float32), _cross_entropy
        )


def _cross_entropy(logits: Floats, chances: Floats) -> tuple[Floats, float]:
    """What is logged is the squared error of a side's chance."""
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    errors = weights / weights.sum(axis=1, keepdims=True) - chances
    return errors, float(np.square(errors).sum()) / errors.shape[1]
