"""The fixed first layers of the walk network: a move's result, and walks spread over the board.

They are tensor operations on the observation, not calls to the engine, so that an exported
network needs nothing else. Every tensor's first axes are (afterstate, seat from the mover on).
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
    """(.., NODE_FEATURES, nodes); the first PLAIN_PLANES show just counters and forts."""
    pools: Tensor
    """(.., POOLS, nodes): weights that gather the nodes which matter to a seat."""
    seats: Tensor
    """(.., SEAT_FEATURES)"""
    alive: Tensor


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
        alive = 1 - observations[:, destroyed_at:]
        counters, side_forts = self._after(observations, actions, placing)
        forts = mix_seats(self.seat_sides, side_forts)
        enemy_forts = side_forts.sum(1, keepdim=True) - forts
        enemy_counters = mix_seats(self.enemies, counters)
        ally_counters = mix_seats(self.allies, counters)
        is_open = (1 - enemy_forts - enemy_counters).clamp(min=0)
        open_degree = is_open @ self.adjacency

        walks = self._count_walks(torch.stack([counters, is_open]), is_open, open_degree)
        reach = walks[:, 0].clamp(0, 1) * (1 - ally_counters)
        # Only rolls of 2 to 5 are usually fatal.
        safety = walks[1 : FACES - 1, 1].clamp(0, 1).mean(0)
        freedom = torch.log1p(walks[FACES - 2, 1].clamp(min=0)) / 3
        destinations = reach.sum(-1)
        may_visit = reach.mean(0)
        enemies_alive = (alive @ self.enemies)[..., None]

        def enemy_mean(plane: Tensor) -> Tensor:
            return mix_seats(self.enemies, plane * alive[..., None]) / enemies_alive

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

        placed = counters.sum(-1)
        is_mover = self.seats_before.sum(1) == self.players - 1
        turns_away = alive @ self.seats_before.T
        facts = [
            *(destinations.sqrt() / 3),
            *((destinations == 0) * placed),
            *(reach * safety).amax(-1),
            *(is_mover.float().expand_as(alive), (turns_away == 0).float(), turns_away / 3),
            *(placing.expand_as(alive), 1 - placed, 1 / enemies_alive[..., 0]),
            forts.sum(-1).sqrt(),
        ]
        return WalkInputs(
            torch.stack(planes, 2), torch.stack(pools, 2), torch.stack(facts, 2), alive
        )

    def _after(
        self, observations: Tensor, actions: Tensor, placing: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each seat's counter and each side's forts once the action is played."""
        nodes, players = self.nodes, self.players
        planes = observations[:, : (players + self.sides) * nodes].unflatten(1, (-1, nodes))
        chosen = (actions[:, None] == torch.arange(2 * nodes + 1, device=actions.device)).float()
        goes_to, erases, fortifies = chosen.split([nodes, nodes, 1], 1)
        counter = goes_to + planes[:, 0] * (1 - goes_to.sum(1, keepdim=True))
        builds = counter * (fortifies + placing)
        forts = planes[:, players:] * (1 - erases - builds)[:, None]
        return (
            torch.cat([counter[:, None], planes[:, 1:players]], 1),
            torch.cat([forts[:, :1] + builds[:, None], forts[:, 1:]], 1),
        )

    def _count_walks(self, starts: Tensor, is_open: Tensor, open_degree: Tensor) -> Tensor:
        """How many walks of 1 to 6 lines lead from `starts` to each node, never turning back.

        Walks reverse, so from all open nodes this is also the number that leave each node.
        """
        # Spreading to all neighbours also counts the walks that turn straight back. Those are
        # the walks two lines shorter, times the ways to step out: all open lines, less the
        # one that the shorter walk came in by.
        previous, current = starts, starts @ self.adjacency * is_open
        counts, ways_out = [current], open_degree
        for _ in range(FACES - 1):
            previous, current = current, current @ self.adjacency * is_open - ways_out * previous
            counts.append(current)
            ways_out = open_degree - 1
        return torch.stack(counts)


def mix_seats(table: Tensor, rows: Tensor) -> Tensor:
    """`table @ rows` for each afterstate, as one large product rather than many tiny ones."""
    return torch.tensordot(table, rows, ([1], [1])).transpose(0, 1)
