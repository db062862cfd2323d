"""Fortify's features from observations, so that an exported network needs no engine.

It follows `envs.fortify.features` table by table, and is tested against it. A set of nodes is a
*plane* of 0 and 1, with the axes (seat from the observation's mover on, position, node).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from dicefort.agents.networks.fortify.board_tensors import BoardTensors, mix_seats
from dicefort.agents.networks.sparse_tensors import Viewed
from dicefort.envs.core.features import Features, table_shape, table_starts
from dicefort.envs.engine.rules import FACES
from dicefort.envs.fortify import features as compiled
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.observation import sections
from dicefort.envs.fortify.regions import PRUNINGS, RADIUS
from dicefort.envs.fortify.sites import site_kinds


class Survey(NamedTuple):
    landings: Tensor
    region: Tensor
    core: Tensor
    junctions: Tensor
    loops: Tensor
    open_loops: Tensor
    distance: Tensor


def _count(plane: Tensor) -> Tensor:
    return plane.sum(-1, keepdim=True)


def _any(counts: Tensor) -> Tensor:
    return counts.clamp(0, 1)


class TensorFeatures(nn.Module):
    def __init__(self, game: Fortify, features: Features) -> None:
        super().__init__()
        self.game, self.board = game, BoardTensors(game)
        self.shapes = {name: table_shape(axes) for name, axes in features.tables.items()}
        self.starts = dict(zip(features.tables, table_starts(features.tables), strict=False))
        self.sites = torch.tensor(site_kinds(game.board)).float()

    def forward(self, observations: Tensor, actions: Tensor | None) -> Viewed:
        """Of each decision; or of the position that its action leaves."""
        game, board = self.game, self.board
        _, rolls, placing_at, _, destroyed, _ = sections(board.players, board.sides, board.nodes)
        placing, roll = observations[:, placing_at, None], observations[:, rolls:placing_at]
        alive = 1 - observations[:, destroyed:].t()[..., None]
        if actions is None:  # No action is numbered -1.
            counters, side_forts = board.after(
                observations, placing[:, 0].long() * 0 - 1, placing * 0
            )
            moves = self._seat(placing.long() * 0)
        else:
            counters, side_forts = board.after(observations, actions, placing)
            moves, placing = self._next_mover(alive, alive - _count(counters), placing)
            roll = roll * 0
        views = moves if game.num_sides == 2 else self._seat(placing.long() * 0)
        allied = views + mix_seats(board.allies, views)
        allies, enemies = (allied * alive).sum(0), ((1 - allied) * alive).sum(0)
        order = torch.arange(board.players).float()[:, None, None]
        turns = (order - (order * moves).sum(0)) % board.players
        wait = (alive * (turns < (turns * views).sum(0))).sum(0)
        role = (
            views * (moves * compiled.VIEWER_TO_MOVE + (1 - moves) * compiled.VIEWER)
            + (allied - views) * compiled.TEAMMATE
            + (1 - allied) * (moves * compiled.ENEMY_TO_MOVE + (1 - moves) * compiled.ENEMY)
        )
        weight, placed = alive / (allied * allies + (1 - allied) * enemies), _count(counters)
        forts = mix_seats(board.seat_sides, side_forts)
        found = [
            self._find(
                "turn", views.sum(0, True), int(game.num_sides > 2), allies, enemies, wait, placing
            ),
            self._find("unplaced", weight * (1 - placed), role),
            *self._surroundings(counters, forts, side_forts.sum(0) - forts, role, weight * placed),
        ]
        if "places" in self.starts:
            nodes, own_forts = torch.arange(board.nodes).float(), (forts * views).sum(0)
            place, all_forts = _count(counters * nodes), side_forts.sum(0, True)
            is_enemys, rolled = all_forts - own_forts, _count(roll * torch.arange(FACES))
            found += [
                self._find("forts", all_forts, is_enemys, nodes),
                self._find("places", placed, role, place),
                self._find("rolled", moves * _count(roll), rolled, place),
            ]
            if "fort pairs" in self.starts:
                paired = placed * (1 - views) * (placed * views).sum(0)
                found += [
                    self._find("counter pairs", paired, role, place, (place * views).sum(0)),
                    self._find("fort pairs", placed * all_forts, role, place, is_enemys, nodes),
                ]
        features, weights = (torch.cat(parts, 1) for parts in zip(*found, strict=True))
        # Most slots are empty. On a large board, looking up all their rows takes gigabytes.
        weights, slots = weights.topk((weights > 0).sum(1).max(), 1)  # type: ignore[arg-type]
        zero = placing[:, 0] * 0
        low = zero - 1 / (board.sides - 1)
        return Viewed(features.gather(1, slots), weights, 1 - allied[0, :, 0], zero, low, 1 - low)

    def _find(self, table: str, weights: Tensor, *facts: Tensor | float) -> tuple[Tensor, Tensor]:
        """Features and weights as (positions, slots), from a fact for each of the table's axes."""
        index = weights * 0
        for fact, length in zip(facts, self.shapes[table], strict=True):
            index = index * length + fact
        features = ((index + self.starts[table]) * (weights > 0)).long()
        return features.transpose(0, 1).flatten(1), (weights + index * 0).transpose(0, 1).flatten(1)

    def _seat(self, seats: Tensor) -> Tensor:
        return (torch.arange(self.board.players)[:, None, None] == seats).float()

    def _next_mover(
        self, alive: Tensor, unplaced: Tensor, placing: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Placing passes to the left, its last player moves first, and play passes to the right."""
        players, seats = self.board.players, torch.arange(self.board.players).float()[:, None, None]
        placer = (unplaced * seats).amax(0)
        roller = (seats + players * (1 - alive))[1:].amin(0)
        return self._seat((placing * placer + (1 - placing) * roller).long()), _any(placer)

    def _survey(self, counters: Tensor, enemy_forts: Tensor) -> Survey:
        lines, enemies = self.board.adjacency, mix_seats(self.board.enemies, counters)

        def loops_in(plane: Tensor) -> Tensor:
            return (_count(plane @ lines * plane) / 2 - _count(plane) + 1) * _count(counters)

        is_open = 1 - _any(enemy_forts + enemies)
        landings = _any(
            torch.stack(self.board.count_walks(counters, is_open, is_open @ lines, FACES))
        )
        region, distance = counters, _count(counters) * 0
        for length in range(1, RADIUS + 1):
            region = _any(region + region @ lines) * (1 - enemy_forts)
            distance = distance + length * (1 - _any(distance)) * _any(_count(region * enemies))
        loops = loops_in(region)
        core = junctions = region * _any(loops)
        for _ in range(PRUNINGS):
            neighbours = core @ lines * core
            core, junctions = _any(neighbours - 1), _any(neighbours - 2)
        open_loops = loops_in(_any(landings.sum(0) + counters))
        return Survey(landings, region, core, junctions, loops, open_loops, distance)

    def _surroundings(
        self, counters: Tensor, forts: Tensor, enemy_forts: Tensor, role: Tensor, weight: Tensor
    ) -> list[tuple[Tensor, Tensor]]:
        board, own = self.board, self._survey(counters, enemy_forts)
        lines, loops = board.adjacency, own.loops.clamp(max=3)
        region, core, junctions = (_any(mix_seats(board.enemies, plane)) for plane in own[1:4])
        is_enemy = board.enemies[:, :, None, None] * _count(counters)
        enemy_loops = (3 + is_enemy * (loops - 3)).amin(1)
        beside = _any(enemy_forts @ lines)
        spot = ((loops * 4 + enemy_loops) * 3 + own.core + own.junctions) * 4
        spot = ((spot + region + core + junctions) * 2 + forts) * 2 + beside

        def by_roll(plane: Tensor | int, most: int = 1) -> Tensor:
            return (own.landings * plane).sum(-1).clamp(max=most).permute(1, 2, 0)

        roll = (by_roll(1, 3) * 2 + _any(loops)) * 2 + by_roll(own.core)
        roll = (roll * 3 + by_roll(core) + by_roll(junctions)) * 2 + by_roll(beside)
        share = compiled.USUAL_REGION / _count(own.region).clamp(min=compiled.USUAL_REGION)
        inside = own.region @ lines
        barrier = inside.clamp(1, 3) - 1, (lines.sum(0) - inside).clamp(max=2), counters @ lines
        return [
            self._find("sites", weight, role, _count(counters * self.sites)),
            self._find("loops", weight, role, own.loops.clamp(max=7), own.open_loops.clamp(max=7)),
            self._find("standings", weight, role, _count(forts).clamp(max=7), own.distance),
            self._find("spots", weight, role, _count(spot * counters)),
            self._find("rolls", weight, role, torch.arange(FACES), roll),
            self._find(
                "ground", weight * share * own.region, role, spot, own.landings.sum(0).clamp(max=2)
            ),
            self._find("barriers", weight * enemy_forts * _any(inside), role, loops, *barrier),
        ]
