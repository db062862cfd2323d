"""Fortify's moves and walks as tensor operations, for networks that run without the engine.

A *plane* has the axes (seat from the mover on, position, node).
"""

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.envs.fortify.game import Fortify


class BoardTensors(nn.Module):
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
