"""The `dice` and `walk` networks, which stored checkpoints, runs and recipes name.

Both put fixed layers, which know something of their game, in front of plain ones.
"""

import itertools
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.agents.networks.base import finite
from dicefort.agents.networks.fortify.board_tensors import BoardTensors, mix_seats
from dicefort.agents.networks.modules import ILLEGAL_LOGIT, ActorCritic, Mlp, WithCritic, layers
from dicefort.agents.networks.seats import by_seat, from_seat
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT, NetworkShape
from dicefort.agents.networks.torch_networks import MlpNetwork, TorchNetwork, inference
from dicefort.agents.networks.trainable import Examples, Stored, Transitions, squared_error
from dicefort.agents.samples import sample_positions
from dicefort.agents.values import for_movers
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves, distinct_rows, roll_every_way
from dicefort.envs.engine.rules import FACES, MOVER
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import COUNTERS, DESTROYED, PLACING
from dicefort.envs.fortify.observation import sections
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.layout import WALL_DICE
from dicefort.envs.fortress.observation import HAND_SIZE, MONSTER_ENTRIES, SEAT_SIZE, WALL_ENTRIES
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError

_RANKS = range(WALL_DICE)
# A comparison says whether one die, with this many pips more, would be at least another.
_HEAD_STARTS_AGAINST_WALLS = (0, 1, 2)
_HEAD_STARTS_AGAINST_MONSTERS = (-1, 0)

NODE_FEATURES, PLAIN_PLANES, POOLS, SEAT_FEATURES = 16, 4, 4, 3 * FACES + 7
_MAX_LOG_STRENGTH = 30.0
_PLANE_SIZE = 1 << 15  # Planes of this many numbers stay in the processor's cache.
_TESTED_POSITIONS = 512


class DiceNetwork(MlpNetwork):
    @staticmethod
    def make_module(shape: NetworkShape, game: Game, for_values: bool) -> ActorCritic:
        comparisons = DiceComparisons(game)
        return Mlp(shape, game, for_values, (comparisons, comparisons.size))


class DiceComparisons(nn.Module):
    """Two linear layers, each clamped to 0 or 1. It has no weights to learn."""

    sorting: Tensor
    ranks: Tensor
    comparing: Tensor
    head_starts: Tensor

    def __init__(self, game: Game) -> None:
        super().__init__()
        if not isinstance(game, Fortress):
            raise InputError(f"the dice network plays Fortress, not {game}")
        # A hand's entry (k, face) turns from "more than k dice show it" into "show at least it".
        at_least = np.tile(np.tri(FACES), (WALL_DICE, WALL_DICE))
        sorting, ranks = np.eye(SEAT_SIZE), np.zeros(SEAT_SIZE)
        for hand in (slice(at, at + HAND_SIZE) for at in (WALL_ENTRIES, MONSTER_ENTRIES)):
            sorting[hand, hand], ranks[hand] = at_least, np.repeat(_RANKS, FACES)
        comparing, head_starts = zip(*_comparisons(game.num_players), strict=True)
        self.size = game.observation_size + len(head_starts)
        tables = {
            "sorting": sorting,
            "ranks": ranks,
            "comparing": np.stack(comparing, axis=1),
            "head_starts": np.array(head_starts),
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.from_numpy(table).float(), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        seats = observations.reshape(-1, SEAT_SIZE)
        dice = torch.addmm(-self.ranks, seats, self.sorting).clamp(0, 1)
        dice = dice.reshape(-1, self.comparing.shape[0])
        reaches = torch.addmm(self.head_starts + 1, dice, self.comparing).clamp(0, 1)
        return torch.cat([dice, reaches], 1) - 0.5


def _comparisons(players: int) -> list[tuple[np.ndarray, int]]:
    """For each pair of dice that can meet: weights that give the difference, and a head start."""

    def pips(seat: int, hand: int, rank: int) -> np.ndarray:
        weights = np.zeros(players * SEAT_SIZE)
        first = seat % players * SEAT_SIZE + hand + rank * FACES
        weights[first : first + FACES] = 1
        return weights

    comparisons = []
    for seat, own, other in itertools.product(range(players), _RANKS, _RANKS):
        monster = pips(seat, MONSTER_ENTRIES, own)
        over_wall = monster - pips(seat + 1, WALL_ENTRIES, other)
        comparisons += [(over_wall, pips_more) for pips_more in _HEAD_STARTS_AGAINST_WALLS]
        if seat == 0 or players > 2:
            over_monster = monster - pips(seat + 1, MONSTER_ENTRIES, other)
            comparisons += [(over_monster, more) for more in _HEAD_STARTS_AGAINST_MONSTERS]
    return comparisons


class WalkNetwork(TorchNetwork):
    """Trained by `td` it is a value network. Trained by `ppo`, its outputs are only logits."""

    keys = ("hidden", "activation", "channels", "any_board")

    def __init__(self, shape: NetworkShape, game: Game, module: ActorCritic) -> None:
        super().__init__(shape, game, module)
        self.has_policy = not module.values_every_seat
        self.before_roll = module.values_every_seat

    @staticmethod
    def make_module(shape: NetworkShape, game: Game, for_values: bool) -> ActorCritic:
        walk = Walk(shape, game, for_values).float()
        return walk if for_values else WithCritic(walk, game)

    @classmethod
    def stored_module(cls, shape: NetworkShape, game: Game, stored: Stored) -> ActorCritic:
        walk = Walk(shape, game, stored.values_every_seat).float()
        return WithCritic(walk, game) if "critic.0.bias" in stored.arrays else walk

    @property
    def walk(self) -> "Walk":
        return next(each for each in self.module.modules() if isinstance(each, Walk))

    def for_game(self, game: Game) -> Self:
        """A critic knows one board, so it stays behind."""
        if game == self.game or not self.shape.any_board:
            return super().for_game(game)
        own = self.walk
        with torch.device("meta"):
            walk = Walk(self.shape, game, own.has_values)
        walk.node_layer, walk.seat_layer, walk.judge = own.node_layer, own.seat_layer, own.judge
        walk.spreader.to(own.spreader.adjacency.device)
        return type(self)(self.shape, game, walk)

    def move_values(self, moves: Moves) -> Doubles:
        # In a search, sibling decisions differ only in the roll and share most of their results.
        facts = moves.afterstates, moves.movers, moves.states[moves.parents, PLACING]
        firsts, copies = distinct_rows(np.column_stack(facts))
        return self._values(moves.states, moves.parents[firsts], moves.actions[firsts])[copies]

    def values_of(self, played: Transitions) -> Doubles:
        return self._values(played.decisions, np.arange(len(played.actions)), played.actions)

    def examples(self, played: Transitions, targets: Doubles) -> Examples:
        rewards = from_seat(targets, played.decisions[:, MOVER]).astype(np.float32)
        return Examples(played.decisions, played.actions, rewards, squared_error)

    def forward(self, states: Ints, picks: Ints) -> Tensor:
        if self.has_policy:
            return super().forward(states, picks)
        return self.walk.rewards(self.walk.spreader(self.observations(states), self.tensor(picks)))

    def _values(self, states: Ints, rows: Ints, actions: Ints) -> Doubles:
        with inference(self.module):
            inputs = self.observations(states), self.tensor(rows), self.tensor(actions)
            rewards = self.walk.move_rewards(*inputs).cpu().numpy()
        return by_seat(finite(rewards), states[rows, MOVER])


def bellman_error(network: WalkNetwork) -> float:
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


class WalkInputs(NamedTuple):
    """A *plane* has the axes (seat from the mover on, afterstate, node)."""

    nodes: Tensor
    """NODE_FEATURES planes. The first PLAIN_PLANES show just counters and forts."""
    pools: Tensor
    """POOLS planes of weights, which gather the nodes that matter to a seat."""
    seats: Tensor
    """(seat, afterstate, SEAT_FEATURES)"""
    alive: Tensor
    """(seat, afterstate, 1)"""


class Walk(ActorCritic):
    """Scores each legal move by the position that it leaves. Nodes and seats share weights."""

    def __init__(self, shape: NetworkShape, game: Game, has_values: bool) -> None:
        super().__init__()
        if not shape.hidden:
            raise InputError("the walk network needs at least one hidden layer")
        self.has_values = self.values_every_seat = has_values
        self.spreader = WalkSpreader(game)
        self.channels, self.knows_board = shape.channels, not shape.any_board
        width, plain_inputs = shape.hidden[0], self.knows_board * PLAIN_PLANES * self.spreader.nodes
        self.node_layer = nn.Linear(NODE_FEATURES, shape.channels)
        self.seat_layer = nn.Linear(POOLS * shape.channels + SEAT_FEATURES + plain_inputs, width)
        self.judge = layers([2 * width, *shape.hidden[1:], 1], shape.activation)

    def rewards(self, inputs: WalkInputs) -> Tensor:
        """(afterstates, seats from the mover on): the expected total reward."""
        spreader, alive, planes = self.spreader, inputs.alive, inputs.nodes
        layer = self.node_layer
        nodes = torch.addmm(layer.bias[:, None], layer.weight, planes.flatten(1)).relu_()
        nodes = nodes.reshape(self.channels, -1, spreader.nodes).permute(1, 2, 0)
        pooled = inputs.pools.flatten(1, 2).transpose(0, 1) @ nodes
        parts = [pooled.reshape(spreader.players, -1, POOLS * self.channels), inputs.seats]
        if self.knows_board:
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
        at_once = max(_PLANE_SIZE // (self.spreader.nodes * self.spreader.players), 64)
        pieces = zip(rows.split(at_once), actions.split(at_once), strict=True)
        return torch.cat(
            [self.rewards(self.spreader(observations[some], played)) for some, played in pieces]
        )

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        legal = masks.flatten().nonzero()[:, 0]
        rows, actions = legal // masks.shape[1], legal % masks.shape[1]
        logits = self.move_rewards(observations, rows, actions)[:, 0] / REWARD_PER_LOGIT
        illegal = torch.full_like(masks, ILLEGAL_LOGIT, dtype=logits.dtype)
        return illegal.flatten().scatter(0, legal, logits).reshape(masks.shape)


class WalkSpreader(BoardTensors):
    def __init__(self, game: Game) -> None:
        if not isinstance(game, Fortify) or game.draws_board or game.sudden_death is not None:
            raise InputError(
                f"the walk network plays Fortify on one board without sudden death, not {game}"
            )
        super().__init__(game)

    def forward(self, observations: Tensor, actions: Tensor) -> WalkInputs:
        """The inputs for the state after each observation's action."""
        _, _, placing_at, _, destroyed_at, _ = sections(self.players, self.sides, self.nodes)
        placing = observations[:, placing_at : placing_at + 1]
        alive = 1 - observations[:, destroyed_at:].t().contiguous()[..., None]
        counters, side_forts = self.after(observations, actions, placing)
        forts = mix_seats(self.seat_sides, side_forts)
        enemy_forts = side_forts.sum(0) - forts
        enemy_counters = mix_seats(self.enemies, counters)
        ally_counters = mix_seats(self.allies, counters)
        is_open = (1 - enemy_forts - enemy_counters).clamp(min=0)
        open_degree = is_open @ self.adjacency

        from_counter = self.count_walks(counters, is_open, open_degree, FACES)
        reach = torch.stack(from_counter).clamp(0, 1) * (1 - ally_counters)
        destinations, may_visit = reach.sum(-1), reach.mean(0)
        # Walks reverse, so those from all open nodes also count the walks that leave each node.
        # Only rolls of 2 to 5 are usually fatal.
        leaving = self.count_walks(is_open, is_open, open_degree, FACES - 1)[1:]
        safety = torch.stack(leaving).clamp(0, 1).mean(0)
        freedom = (1 + leaving[-1].clamp(min=0)).log() / 3
        enemies_alive = mix_seats(self.enemies, alive)

        def enemy_mean(plane: Tensor) -> Tensor:
            return mix_seats(self.enemies, plane * alive) / enemies_alive

        planes = [
            *(counters, enemy_counters, forts, enemy_forts),
            *(ally_counters, open_degree / 3, (self.adjacency.sum(0) / 3).expand_as(forts)),
            *(safety, freedom, may_visit),
            *(enemy_mean(safety), enemy_mean(freedom), mix_seats(self.enemies, may_visit)),
            *(forts @ self.adjacency, enemy_forts @ self.adjacency),
            enemy_counters @ self.adjacency,
        ]
        lands_on = (reach / destinations.clamp(min=1)[..., None]).mean(0)
        pools = [counters, lands_on, forts / 3, is_open / self.nodes]

        placed = counters.sum(-1, keepdim=True)
        is_mover = self.seats_before.sum(1)[:, None, None] == self.players - 1
        turns_away = mix_seats(self.seats_before, alive)
        by_roll = [
            destinations.sqrt() / 3,
            (destinations == 0) * placed[..., 0],
            (reach * safety).amax(-1),
        ]
        facts = [
            torch.cat(by_roll).permute(1, 2, 0),
            *(is_mover.float().expand_as(alive), (turns_away == 0).float(), turns_away / 3),
            *(placing.expand_as(alive), 1 - placed, 1 / enemies_alive),
            forts.sum(-1, keepdim=True).sqrt(),
        ]
        return WalkInputs(torch.stack(planes), torch.stack(pools), torch.cat(facts, 2), alive)
