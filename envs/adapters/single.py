"""One game with every seat played by the caller, at one kernel call a step.

The PettingZoo envs are thin layers over `SingleGame`. A seed gives the dice of game 0 of a batch.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dicefort.envs.adapters.forfeits import AUTO, ForfeitTally, check_env_limits
from dicefort.envs.core.batch_base import raise_or_warn
from dicefort.envs.core.game import Game
from dicefort.envs.core.state import State
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.dice import branch_key, seed_key
from dicefort.envs.engine.rules import MOVER, NOBODY, PLAYERS, Rules
from dicefort.envs.engine.stepping import (
    CLOCK_SIZE,
    EPISODE_KEY,
    RUNNING,
    STREAM_KEY,
    stepping,
    write_mask,
)
from dicefort.support.arrays import Doubles, Floats, Ints, Masks

# Rows of the ledger, which keeps rewards in double precision.
_RETURNS = 0
_REWARDS = 1


class _Kernels(NamedTuple):
    begin: Callable[..., None]
    show: Callable[..., int]
    step: Callable[..., tuple[int, int, bool]]


@functools.cache
def _kernels(rules: Rules) -> _Kernels:
    steps, payoff = stepping(rules), rules.payoff
    begin, step, write_observation = steps.begin, steps.step, steps.write_observation

    @rule
    def show(config: Ints, state: Ints, ledger: Doubles, observation: Floats, mask: Masks) -> bool:
        """Write the mover's view and the rewards; return whether anybody was paid."""
        write_observation(config, state, max(state[MOVER], 0), observation)
        write_mask(config, state, mask)
        is_paid = False
        for seat in range(config[PLAYERS]):
            total = payoff(config, state, seat)
            ledger[_REWARDS, seat] = total - ledger[_RETURNS, seat]
            ledger[_RETURNS, seat] = total
            is_paid |= ledger[_REWARDS, seat] != 0
        return is_paid

    @kernel
    def begin_single(config: Ints, state: Ints, clock: Ints, scratch: Ints) -> None:
        begin(config, state, clock, scratch)

    @kernel
    def show_single(
        config: Ints, state: Ints, ledger: Doubles, observation: Floats, mask: Masks
    ) -> int:
        show(config, state, ledger, observation, mask)
        return int(state[MOVER])

    @kernel
    def step_single(
        config: Ints,
        state: Ints,
        clock: Ints,
        action: int,
        max_turns: int,
        scratch: Ints,
        ledger: Doubles,
        observation: Floats,
        mask: Masks,
        rough_rewards: Floats,
    ) -> tuple[int, int, bool]:
        status = step(config, state, clock, action, max_turns, rough_rewards, scratch)
        return status, state[MOVER], show(config, state, ledger, observation, mask)

    return _Kernels(begin_single, show_single, step_single)


class SingleGame:
    """`observation` and `mask` are the mover's, and are overwritten by the next step."""

    def __init__(self, game: Game, max_turns: int | None, on_illegal: str) -> None:
        self.game = game
        self.max_turns, self.on_illegal = check_env_limits(max_turns, on_illegal)[0], on_illegal
        self.status, self.mover = RUNNING, NOBODY
        self.illegal_actions = [0] * game.num_players
        """Each seat's count in this episode."""
        self.observation: Floats = np.zeros(game.observation_size, np.float32)
        self.mask: Masks = np.zeros(game.num_actions, np.int8)
        self._array = np.zeros(game.state_size, np.int64)
        self._clock = np.zeros(CLOCK_SIZE, np.int64)
        self._ledger = np.zeros((2, game.num_players))
        self._rough_rewards = np.zeros(game.num_players, np.float32)
        self._scratch = game.new_scratch()
        self._kernels = _kernels(game.rules)
        self._has_warned = self.has_begun = False
        self._tally = ForfeitTally()

    def reset(self, seed: int | None, position: object) -> None:
        game = self.game
        if position is not None:
            game.from_position(position)  # Refuse a bad one before anything changes.
        if seed is not None or not self.has_begun:
            stream_key = branch_key(seed_key(seed), 0)
            self._clock[:] = 0
            self._clock[STREAM_KEY] = stream_key
        self._kernels.begin(game.config, self._array, self._clock, self._scratch)
        if position is not None:
            dealer = np.random.default_rng(branch_key(int(self._clock[EPISODE_KEY]), 1))
            self._array[:] = game.from_position(position, dealer).array
        self.mover = self._kernels.show(
            game.config, self._array, self._ledger, self.observation, self.mask
        )
        self.status, self.has_begun = RUNNING, True
        self._tally.episodes += 1
        self.illegal_actions = [0] * game.num_players

    def step(self, action: Any) -> list[float] | None:
        """Play the mover's action; return each seat's reward, or None if all are 0."""
        game = self.game
        if type(action) is not int or not 0 <= action < game.num_actions:
            action = game.check_action(action)
        if not self.mask[action]:
            self._forfeit_or_raise(action)
        self.status, self.mover, is_paid = self._kernels.step(
            game.config,
            self._array,
            self._clock,
            action,
            self.max_turns,
            self._scratch,
            self._ledger,
            self.observation,
            self.mask,
            self._rough_rewards,
        )
        return self._ledger[_REWARDS].tolist() if is_paid else None

    def state(self) -> State:
        return State(self.game, self.game.hide(self.game.seal(self._array[None]))[0])

    def observation_of(self, seat: int) -> Floats:
        if seat == self.mover:
            return self.observation.copy()
        observation: Floats = np.empty((1, self.game.observation_size), np.float32)
        self.game.kernels.observe(
            self.game.config, self._array[None], np.array([seat], np.int64), observation
        )
        return observation.reshape(-1)

    def mask_of(self, seat: int) -> Masks:
        return self.mask.copy() if seat == self.mover else np.zeros(len(self.mask), np.int8)

    def _forfeit_or_raise(self, action: int) -> None:
        if self._tally.dominates and self.on_illegal == AUTO:
            raise self._tally.refusal()
        problem = f"player_{self.mover}: {self.game.why_illegal(self._array, action)}"
        raise_or_warn(problem, self.on_illegal, self._has_warned)
        self._has_warned = True
        self._tally.add(1)
        self.illegal_actions[self.mover] += 1

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kernels"}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        # A shallow copy would share these arrays, and Ray unpickles them read-only.
        for name, value in saved.items():
            setattr(self, name, value.copy() if isinstance(value, np.ndarray) else value)
        self._kernels = _kernels(self.game.rules)
