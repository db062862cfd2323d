"""The fixed first layers of the walk network: a move's result, and walks spread over the board.

They are tensor operations on the observation, not calls to the engine, so that an exported
network needs nothing else. A *plane* has the axes (seat from the mover on, afterstate, node).
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.envs.engine.rules import FACES
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.observation import sections

NODE_FEATURES = 16
POOLS = 4
SEAT_FEATURES = 3 * FACES + 7
PLAIN_PLANES = 4


class WalkInputs(NamedTuple):
    nodes: Tensor
    """NODE_FEATURES planes. The first PLAIN_PLANES show just counters and forts."""
    pools: Tensor
    """POOLS planes of weights, which gather the nodes that matter to a seat."""
    seats: Tensor
    """(seat, afterstate, SEAT_FEATURES)"""
    alive: Tensor
    """(seat, afterstate, 1)"""

    def take(self, afterstates: Tensor) -> "WalkInputs":
        return WalkInputs(*(part.index_select(-2, afterstates) for part in self))


class WalkSpreader(nn.Module):
    """Holds one game's board and seating. It has no weights."""

    adjacency: Tensor
    allies: Tensor
    enemies: Tensor
    seat_sides: Tensor
    seats_before: Tensor

    def __init__(self, game: Fortify) -> None:
        super().__init__()
        self.players, self.sides = game.num_players, game.num_sides
        self.nodes = len(game.board.nodes)
        adjacency = np.zeros((self.nodes, self.nodes))
        for node, neighbours in enumerate(game.board.neighbours):
            adjacency[node, list(neighbours)] = 1
        seat_sides = np.eye(self.sides)[list(game.sides)]
        same_side = seat_sides @ seat_sides.T
        turn = (np.arange(self.players) - 1) % self.players  # The mover's next turn is last.
        tables = {
            "adjacency": adjacency,
            "allies": same_side - np.eye(self.players),
            "enemies": 1 - same_side,
            "seat_sides": seat_sides,
            "seats_before": turn[:, None] > turn,
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.from_numpy(table).float(), persistent=False)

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

    def after(
        self, observations: Tensor, actions: Tensor, placing: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each seat's counter and each side's forts once the action is played."""
        nodes, players, sides = self.nodes, self.players, self.sides
        seen = observations[:, : (players + sides) * nodes].reshape(-1, players + sides, nodes)
        before = seen.transpose(0, 1).contiguous()
        chosen = (actions[:, None] == torch.arange(2 * nodes + 1, device=actions.device)).float()
        goes_to, erases, fortifies = chosen.split([nodes, nodes, 1], 1)
        counter = goes_to + before[0] * (1 - goes_to.sum(1, keepdim=True))
        builds = counter * (fortifies + placing)
        forts = before[players:] * (1 - erases - builds)
        return torch.cat([counter[None], before[1:players]]), torch.cat(
            [forts[:1] + builds, forts[1:]]
        )

    def count_walks(
        self, starts: Tensor, is_open: Tensor, open_degree: Tensor, longest: int
    ) -> list[Tensor]:
        """How many walks of each length lead from `starts` to each node, never turning back."""
        # Spreading to all neighbours also counts the walks that turn straight back. Those are
        # the walks two lines shorter, times the ways to step out: all open lines, less the
        # one that the shorter walk came in by.
        counts = [starts, starts @ self.adjacency * is_open]
        ways_on = open_degree - 1
        for length in range(2, longest + 1):
            ways_out = open_degree if length == 2 else ways_on
            counts.append(counts[-1] @ self.adjacency * is_open - ways_out * counts[-2])
        return counts[1:]


def mix_seats(table: Tensor, rows: Tensor) -> Tensor:
    """`table @ rows` along the axis of seats."""
    return (table @ rows.flatten(1)).reshape(table.shape[0], -1, rows.shape[2])
