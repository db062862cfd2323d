"""A graph network for Fortify that scores each legal move by the position it leaves.

Nodes and seats share their weights, so one set of weights fits any board and any seating.
"""

import copy
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.agents.calibration import sample_positions
from dicefort.agents.networks.base import (
    ILLEGAL_LOGIT,
    Network,
    inference,
    layers,
    to_numpy,
)
from dicefort.agents.networks.fortify.walk_inputs import (
    NODE_FEATURES,
    PLAIN_PLANES,
    POOLS,
    SEAT_FEATURES,
    WalkInputs,
    WalkSpreader,
    mix_seats,
)
from dicefort.agents.networks.seats import by_seat
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT, NetworkShape
from dicefort.agents.values import Evaluator, for_movers
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves, distinct_rows, roll_every_way
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import COUNTERS, DESTROYED, PLACING
from dicefort.support.arrays import Doubles
from dicefort.support.errors import InputError

_MAX_LOG_STRENGTH = 30.0
_PLANE_SIZE = 1 << 15  # Planes of this many numbers stay in the processor's cache.
_TESTED_POSITIONS = 512


class WalkNetwork(Network):
    def __init__(self, shape: NetworkShape, game: Game, has_values: bool = True) -> None:
        super().__init__(shape, game)
        # Trained by PPO, its outputs are a policy's logits and no longer estimate the reward.
        self.has_values = self.values_every_seat = has_values
        if not shape.hidden:
            raise InputError("the walk network needs at least one hidden layer")
        self.spreader = WalkSpreader(_require_fortify(game))
        width = shape.hidden[0]
        plain_inputs = 0 if shape.any_board else PLAIN_PLANES * self.spreader.nodes
        self.node_layer = nn.Linear(NODE_FEATURES, shape.channels)
        self.seat_layer = nn.Linear(POOLS * shape.channels + SEAT_FEATURES + plain_inputs, width)
        self.judge = layers([2 * width, *shape.hidden[1:], 1], shape.activation)

    @property
    def moves_at_once(self) -> int:
        return max(_PLANE_SIZE // (self.spreader.nodes * self.spreader.players), 64)

    def for_game(self, game: Game) -> "WalkNetwork":
        if game == self.game or not self.shape.any_board:
            return cast(WalkNetwork, super().for_game(game))
        other = copy.copy(self)
        other._modules = dict(self._modules)
        other.game = game
        other.spreader = WalkSpreader(_require_fortify(game)).to(self.spreader.adjacency.device)
        return other

    def rewards(self, inputs: WalkInputs) -> Tensor:
        """(afterstates, seats from the mover on): the expected total reward."""
        spreader, alive, planes = self.spreader, inputs.alive, inputs.nodes
        layer = self.node_layer
        nodes = torch.addmm(layer.bias[:, None], layer.weight, planes.flatten(1)).relu_()
        nodes = nodes.reshape(self.shape.channels, -1, spreader.nodes).permute(1, 2, 0)
        pooled = inputs.pools.flatten(1, 2).transpose(0, 1) @ nodes
        parts = [pooled.reshape(spreader.players, -1, POOLS * self.shape.channels), inputs.seats]
        if not self.shape.any_board:
            parts += [planes[index] for index in range(PLAIN_PLANES)]
        seats = self.seat_layer(torch.cat(parts, 2)).relu() * alive
        enemies = mix_seats(spreader.enemies, seats) / mix_seats(spreader.enemies, alive)
        log_strength = self.judge(torch.cat([seats, enemies], 2))
        strength = log_strength.clamp(-_MAX_LOG_STRENGTH, _MAX_LOG_STRENGTH).exp() * alive
        sides = strength[..., 0].t() @ spreader.seat_sides
        wins = sides / sides.sum(1, keepdim=True) @ spreader.seat_sides.t()
        rewards: Tensor = wins - (1 - wins) / (spreader.sides - 1)
        return rewards

    def move_rewards(self, observations: Tensor, rows: Tensor, actions: Tensor) -> Tensor:
        """`rewards` for each action, played in its row of `observations`."""
        if torch.onnx.is_in_onnx_export():  # A graph cannot have a varying number of pieces.
            return self.rewards(self.spreader(observations[rows], actions))
        pieces = zip(rows.split(self.moves_at_once), actions.split(self.moves_at_once), strict=True)
        return torch.cat(
            [self.rewards(self.spreader(observations[some], played)) for some, played in pieces]
        )

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        legal = masks.flatten().nonzero()[:, 0]
        rows, actions = legal // masks.shape[1], legal % masks.shape[1]
        logits = self.move_rewards(observations, rows, actions)[:, 0] / REWARD_PER_LOGIT
        illegal = torch.full_like(masks, ILLEGAL_LOGIT, dtype=logits.dtype)
        return illegal.flatten().scatter(0, legal, logits).reshape(masks.shape)

    def evaluator(self) -> Evaluator:
        return WalkEvaluator(self)


class WalkEvaluator(Evaluator):
    def __init__(self, network: WalkNetwork) -> None:
        super().__init__(network.game)
        self.network = network

    def move_values(self, moves: Moves) -> Doubles:
        network = self.network
        observations = network.tensor(self.game.observations(moves.states))
        is_placing = moves.states[moves.parents, PLACING]
        # In a search, sibling decisions differ only in the roll and share most of their results.
        firsts, copies = distinct_rows(
            np.column_stack([moves.afterstates, moves.movers, is_placing])
        )
        rows, actions = (network.tensor(each[firsts]) for each in (moves.parents, moves.actions))
        with inference(network):
            rewards = network.move_rewards(observations, rows, actions)
        return by_seat(to_numpy(rewards)[copies], moves.movers)


def bellman_error(network: Network) -> float:
    """The best moves' mean squared TD error, as a share of the variance of its targets."""
    game, evaluator = network.game, network.evaluator()
    moves = Moves(game, sample_positions(game, _TESTED_POSITIONS))
    values = evaluator.move_values(moves)
    best = moves.best(for_movers(moves, values))
    # Any weights give a destroyed seat its true value, which would pass for something learnt.
    counters = moves.afterstates[best, COUNTERS : COUNTERS + game.num_players]
    best = best[(counters != DESTROYED).all(axis=1)]
    outcomes = roll_every_way(game, moves.afterstates[best])
    targets = outcomes.expectation(evaluator.values(outcomes.states))
    return float(np.square(values[best] - targets).mean() / max(targets.var(), 1e-12))


def _require_fortify(game: Game) -> Fortify:
    if not isinstance(game, Fortify):
        raise InputError(f"the walk network plays Fortify, not {game}")
    return game
