"""What every agent can do."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import Opponent
from dicefort.envs.core.policies import UNDECIDED, choose_all
from dicefort.envs.core.registry import named_game
from dicefort.envs.core.state import State
from dicefort.envs.engine.dice import draw_keys
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.envs.engine.state_kernels import pick_legal
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.agents.networks.base import Network
    from dicefort.agents.values import Evaluator


class Agent(Opponent):
    """Chooses moves in one game. `load_agent` gives one, or you can write a subclass.

    `game` is the `Game` that it plays, or a name. `seed` starts its NumPy generator `rng`, and None
    draws a fresh one. `name` is what results call it, by default the name of its class.

    A subclass defines `actions` if it is deterministic, and `probabilities` if it is not. Both take
    many decisions at once. Defining only `choose` or `act` will do too.
    """

    reads_batch = False
    evaluator: Evaluator | None
    """What it makes of positions, if it judges them."""
    network: Network | None
    """The network that it plays, if that is all it does."""
    temperature: float
    values_moves = False
    """Whether it chooses by its evaluator's values of moves. A critic beside a policy does not."""
    ranks_moves = False
    """Whether it has values or a policy, and not only a choice."""

    def __init__(self, game: Game | str, seed: int | None = None, name: str | None = None) -> None:
        self.game = named_game(game) if isinstance(game, str) else game
        self.name = name or type(self).__name__
        self.rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
        # A user's subclass may have these names already. As class attributes, they would hide
        # the layers of one that is also a torch module.
        for attribute, default in ("evaluator", None), ("network", None), ("temperature", 0.0):
            if not (hasattr(type(self), attribute) or hasattr(self, attribute)):
                setattr(self, attribute, default)

    def actions(self, states: Ints) -> Ints:
        """Return an integer array with one action for each of `states`, which are state rows.

        By default they come from whichever other method a subclass defines.
        """
        from dicefort.agents.external import UsersAgent

        return UsersAgent(self, self.game, 0, without="actions").actions(states)

    def probabilities(self, states: Ints) -> Doubles:
        """Return the policy in the state rows `states`, with shape (states, num_actions)."""
        return certainly(self.actions(states), self.game.num_actions)

    def scores(self, states: Ints) -> Doubles:
        """Return how the agent ranks each action in the state rows `states`.

        The array has shape (states, num_actions). A higher score is likelier, and an illegal action
        has -inf. By default these are the logarithms of `probabilities`.
        """
        with np.errstate(divide="ignore"):
            logarithms: Doubles = np.log(self.probabilities(states))
        return logarithms

    def choose(self, state: State) -> int:
        """Return the action that the agent plays in `state`, a `State` of an unfinished game."""
        return int(self.actions(self._decision(state))[0])

    def policy(self, state: State) -> dict[int, float]:
        """Return a dict from each action that it may choose in `state` to its probability."""
        chances = self.probabilities(self._decision(state))[0]
        return {int(action): float(chances[action]) for action in chances.nonzero()[0]}

    def act(self, batch: Batch, rows: ArrayLike | None = None) -> Ints:
        """Return an integer array with the agent's action in each game of `batch`.

        `rows` chooses only some of the games, by their indices or by a boolean mask.
        """
        states = self._decisions(batch, rows)[1]
        return self.actions(self.game.hide(states)) if len(states) else np.zeros(0, np.int64)

    def reseed(self, seed: int) -> None:
        """Restart all of the agent's random choices from the whole number `seed`."""
        restart_generator(self.rng, seed)

    def _decision(self, state: State) -> Ints:
        if self.game.check_state(state).is_over:
            raise InputError("the game is over, so there is nothing to choose")
        return self.game.hide(state.array[None].copy())

    def _decisions(self, batch: Batch, chosen: ArrayLike | None) -> tuple[Ints, Ints]:
        """The indices of the chosen games, and their states."""
        rows = batch.chosen_rows(chosen)
        if batch.game != self.game:
            raise InputError(f"agent {self.name!r} plays {self.game}, not {batch.game}")
        states = batch.states_at(rows)
        if (states[:, MOVER] == NOBODY).any():
            raise InputError("a game is over, so there is nothing to choose")
        return rows, states

    def __repr__(self) -> str:
        return f"<agent {self.name} for {self.game}>"


class RandomAgent(Agent):
    """Uniform over the legal actions."""

    is_uniform = True

    def actions(self, states: Ints) -> Ints:
        actions = np.empty(len(states), np.int64)
        keys = draw_keys(self.rng, len(states))
        pick_legal(self.game.config, self.game.as_rows(states), keys, actions)
        return actions

    def probabilities(self, states: Ints) -> Doubles:
        masks = self.game.masks(states).astype(np.float64)
        chances: Doubles = masks / masks.sum(axis=1, keepdims=True)
        return chances


class ScoringAgent(Agent):
    """Plays the action with the highest of its `scores`; with a temperature, their softmax."""

    ranks_moves = True

    def __init__(self, game: Game, seed: int | None = None, temperature: float = 0.0) -> None:
        super().__init__(game, seed)
        self.temperature = temperature

    def scores(self, states: Ints) -> Doubles:
        raise NotImplementedError

    def best_actions(self, states: Ints) -> Ints:
        """Return the action with the highest score in each of the state rows `states`."""
        best: Ints = self.scores(states).argmax(axis=1)
        return best

    def actions(self, states: Ints) -> Ints:
        if self.temperature:
            return sample(self.probabilities(states), self.rng)
        if (policy := self.compiled_policy()) is None:
            return self.best_actions(states)
        actions = choose_all(policy, self.game, states)
        if (undecided := actions == UNDECIDED).any():
            actions[undecided] = self.best_actions(states[undecided])
        return actions

    def probabilities(self, states: Ints) -> Doubles:
        if not self.temperature:
            return super().probabilities(states)
        return softmax(self.scores(states), self.temperature)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        if self.evaluator:
            self.evaluator.reseed(seed)


def restart_generator(rng: np.random.Generator, seed: int) -> None:
    """In place, since an agent may have shared it with its parts."""
    rng.bit_generator.state = type(rng.bit_generator)(seed).state


def certainly(actions: Ints, num_actions: int) -> Doubles:
    """The probabilities of playing `actions` for sure."""
    chances = np.zeros((len(actions), num_actions))
    chances[np.arange(len(actions)), actions] = 1
    return chances


def softmax(scores: Doubles, temperature: float) -> Doubles:
    """Probabilities from (states, actions) scores, which are -inf for illegal actions."""
    with np.errstate(over="ignore"):
        weights = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    chances: Doubles = weights / weights.sum(axis=1, keepdims=True)
    return chances


def sample(probabilities: Doubles, rng: np.random.Generator) -> Ints:
    """One action from each row; never one of probability 0."""
    cumulative = probabilities.cumsum(axis=1)
    thresholds = (1 - rng.random((len(cumulative), 1))) * cumulative[:, -1:]
    actions: Ints = (cumulative < thresholds).sum(axis=1)
    return actions
