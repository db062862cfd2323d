"""The games that a learner plays: all their seats, or one side's against an opponent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dicefort.agents.base import Agent
from dicefort.envs.core.opponents import ask
from dicefort.envs.engine.rules import MOVER, OUT
from dicefort.support.arrays import Flags, Floats, Ints
from dicefort.support.errors import InputError
from dicefort.training.opponents import Opponents

RewardShaper = Callable[[Ints, Ints, Ints, Floats], ArrayLike]
"""`(before, actions, after, rewards)`: the (games, seats) rewards to learn from instead."""

_MOST_DEALS = 200


class Step(NamedTuple):
    """From a decision of the learner's to its next, or to the end of the episode."""

    rewards: Floats
    ended: Flags
    truncated: Flags
    reached: Ints
    """The state once the learner's own move and its dice were done."""
    following: Ints
    """The learner's next decision, or how the episode ended."""


class TrainingGames:
    """Between steps, every game is at a decision of the learner's."""

    def __init__(
        self,
        opponents: Opponents,
        seed: int,
        max_turns: int,
        shape_rewards: RewardShaper | None = None,
        every_seat: bool = False,
    ) -> None:
        """With `every_seat`, the learner is shown the opponents' decisions too."""
        self.game, self.opponents, self.shape_rewards = opponents.game, opponents, shape_rewards
        # The network's threads have the other cores, and far more to do.
        self.batch = self.game.batch(opponents.size, seed, max_turns=max_turns, threads=1)
        self._rows = np.arange(opponents.size)
        self._sides = self._rows % self.game.num_sides
        self.shows_every_seat: Flags = opponents.is_self | every_seat
        self._opposed = np.flatnonzero(~self.shows_every_seat)

    def begin_rollout(self, rng: np.random.Generator) -> None:
        self.opponents.reseed(int(rng.integers(1 << 31)))
        self._play_to_first_decisions(self._opposed)

    def restart(self, rows: Ints) -> None:
        self.batch.begin(rows)
        self._play_to_first_decisions(rows[~self.shows_every_seat[rows]])

    def ask(self, agent: Agent) -> Ints:
        return ask(agent, self.batch, self._rows)

    def step(self, actions: Ints) -> Step:
        if not self._opposed.size:
            rewards, ended, truncated, reached = self._move(actions, None)
            return Step(rewards, ended, truncated, reached, reached)
        before = self.batch.states.copy()
        rewards, ended, truncated, reached = self._move(actions, None)
        following, rows = reached.copy(), self._opposed
        while rows.size:
            lost = rows[~ended[rows] & self._has_lost(rows)]
            ended[lost] = True
            self.batch.begin(lost)
            rows = rows[~ended[rows] & self._awaits_opponent(rows)]
            if rows.size:
                paid, ended[rows], truncated[rows], following[rows] = self._move(
                    self.opponents.act(self.batch, rows), rows
                )
                rewards[rows] += paid
        # The learner cannot value an opponent's decision, so a game cut off at one steps back.
        rows = self._opposed[truncated[self._opposed]]
        rows = rows[following[rows, MOVER] % self.game.num_sides != self._sides[rows]]
        following[rows], rewards[rows] = before[rows], 0
        self._play_to_first_decisions(self._opposed)
        return Step(rewards, ended, truncated, reached, following)

    def _move(self, actions: Ints, rows: Ints | None) -> tuple[Floats, Flags, Flags, Ints]:
        batch, chosen = self.batch, self._rows if rows is None else rows
        before = batch.states[chosen] if self.shape_rewards else None
        rewards, terminated, truncated = batch.step(actions, rows)
        ended, after = terminated | truncated, batch.states.take(chosen, axis=0)
        after[ended] = batch.final_states[chosen[ended]]
        if self.shape_rewards and before is not None:
            shaped = np.array(self.shape_rewards(before, actions.copy(), after.copy(), rewards))
            if shaped.shape != rewards.shape or not np.isfinite(shaped).all():
                raise InputError(
                    f"shape_rewards must return finite rewards of shape {rewards.shape}, "
                    f"one for each game and seat; it returned shape {shaped.shape}"
                )
            rewards = shaped.astype(np.float32)
        return rewards, ended, truncated, after

    def _play_to_first_decisions(self, rows: Ints) -> None:
        deals = 0
        while (rows := rows[self._awaits_opponent(rows)]).size:
            _, terminated, truncated = self.batch.step(self.opponents.act(self.batch, rows), rows)
            lost = self._has_lost(rows)
            self.batch.begin(rows[lost])
            if (deals := deals + int((terminated | truncated | lost).all())) > _MOST_DEALS:
                raise InputError("the learner's games end before its first move: check max_turns")

    def _awaits_opponent(self, rows: Ints) -> Flags:
        awaits: Flags = self.batch.to_move[rows] % self.game.num_sides != self._sides[rows]
        return awaits

    def _has_lost(self, rows: Ints) -> Flags:
        lost: Flags = self.batch.states[rows, OUT] >> self._sides[rows] & 1 == 1
        return lost
