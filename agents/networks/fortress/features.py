"""Fortress's features from observations, so that an exported network needs no engine.

What a move does to a hand is looked up in tables that the engine's own rules fill in.
"""

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.agents.networks.sparse_tensors import Viewed
from dicefort.envs.core.features import Features
from dicefort.envs.core.tree import afterstates
from dicefort.envs.fortress import features as tables
from dicefort.envs.fortress.features import HANDS, MOST_PLAYERS, NEAR_ROLES, PACKED_HANDS, role_of
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.layout import HIGHEST_WALL, NUM_ACTIONS, in_air_at, monsters_at, wall_at
from dicefort.envs.fortress.observation import HAND_SIZE, SEAT_SIZE, STAKE


def _results_of_moves() -> Tensor:
    """By hand and action: both players' new monsters, the target's wall, and dice in the air."""
    game = Fortress()
    states = np.zeros((HANDS * NUM_ACTIONS, game.state_size), np.int64)
    hands = [monsters_at(0), monsters_at(1), wall_at(1)]
    states[:, hands] = np.repeat(PACKED_HANDS, NUM_ACTIONS)[:, None]
    after = afterstates(game, game.seal(states), np.tile(np.arange(NUM_ACTIONS), HANDS))
    numbers = {hand: number for number, hand in enumerate(PACKED_HANDS)}
    # An illegal move may leave no hand at all, but is never looked up.
    found = [[numbers.get(hand, 0) for hand in row] for row in after[:, hands].tolist()]
    return torch.from_numpy(
        np.column_stack([found, after[:, [in_air_at(0), in_air_at(1)]]]).T.copy()
    )


class TensorFeatures(nn.Module):
    def __init__(self, game: Fortress, features: Features) -> None:
        super().__init__()
        self.game, self.starts, self.results = game, features.scratch.tolist(), _results_of_moves()
        self.bits = torch.tensor(
            np.array(PACKED_HANDS) >> np.arange(HAND_SIZE)[:, None] & 1
        ).float()

    def forward(self, observations: Tensor, actions: Tensor | None) -> Viewed:
        """Of each decision; or of the position that its action leaves."""
        players, starts = self.game.num_players, self.starts
        seats = observations.reshape(-1, players, SEAT_SIZE)
        dice = seats[..., : 2 * HAND_SIZE].reshape(-1, players, 2, HAND_SIZE)
        hands = (2 * dice @ self.bits - self.bits.sum(0)).argmax(-1)
        walls, monsters = (list(each.unbind(1)) for each in hands.unbind(2))
        zero = walls[0] * 0
        in_air, mover = [zero] * players, int(actions is not None)
        if actions is not None:
            entries = [
                hand * NUM_ACTIONS + actions for hand in (*monsters[:2], walls[1], zero, zero)
            ]
            monsters[0], monsters[1], walls[1], in_air[0], in_air[1] = (
                table[entry] for table, entry in zip(self.results, entries, strict=True)
            )
        viewer = mover if players == 2 else 0
        found = [zero + starts[tables.TURN] + players * MOST_PLAYERS + mover - viewer]
        for seat in range(players):
            role, target = role_of((seat - viewer) % players, players), (seat + 1) % players
            kind, pair = role * 2 + (seat == mover), (role * HANDS + monsters[seat]) * HANDS
            found += [
                starts[tables.MONSTERS] + (kind * 2 + in_air[seat]) * HANDS + monsters[seat],
                starts[tables.WALLS] + kind * HANDS + walls[target],
                starts[tables.FRONTS] + pair + walls[target],
            ]
            if role < min(NEAR_ROLES, players - 1):
                found.append(starts[tables.FIGHTS] + pair + monsters[target])
            if role == 0:
                found.append(starts[tables.WALL_PAIRS] + walls[seat] * HANDS + walls[target])
        features, is_won = torch.stack(found, 1), (walls[1] == 0).float()
        weights = torch.ones_like(features, dtype=torch.float32)
        return Viewed(features, weights, zero.float() + viewer, is_won, *self._bounds(seats))

    def _bounds(self, seats: Tensor) -> tuple[Tensor, Tensor]:
        survivors, scale = self.game.num_players - 1, HIGHEST_WALL * self.game.stake_unit
        stake = seats[:, 0, STAKE]  # 0, unless the game is for money.
        if not self.game.gambling:
            return stake - 1, stake + 1 + 1 / survivors
        return -stake, ((seats[..., STAKE] * scale).round().sum(1) / survivors).ceil() / scale
