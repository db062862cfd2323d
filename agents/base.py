"""What every agent can do."""

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError, reseed, restart_generator
from dicefort.envs.core.policies import UNDECIDED, CompiledPolicy, choose_all, compiled_policy_of
from dicefort.envs.core.state import State
from dicefort.envs.engine.dice import draw_keys
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.envs.engine.state_kernels import pick_legal
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError


class Agent:
    """Chooses moves in one game.

    A subclass defines `actions` if it is deterministic, and `probabilities` if it is not. Both
    take many decisions at once, as rows of engine states. `choose` or `act` alone will do too.
    """

    def __init__(self, game: Game, seed: int | None = None, name: str | None = None) -> None:
        self.game = game
        self.name = name or type(self).__name__
        self.rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))

    def actions(self, states: Ints) -> Ints:
        """One action for each state."""
        if (policy := compiled_policy_of(self)) is None:
            return self._actions_in_python(states)
        actions = choose_all(policy, self.game, states)
        if (undecided := actions == UNDECIDED).any():
            actions[undecided] = self._actions_in_python(states[undecided])
        return actions

    def compiled_policy(self) -> CompiledPolicy | None:
        """The same choices as a compiled rule, which `actions` and environments then run."""
        return None

    def _actions_in_python(self, states: Ints) -> Ints:
        if type(self).probabilities is not Agent.probabilities:
            return sample(self.probabilities(states), self.rng)
        if type(self).choose is not Agent.choose:
            return np.array([self.choose(State(self.game, state)) for state in states])
        if type(self).act is not Agent.act:
            return self.act_in_new_batch(states)
        raise InputError(f"{self.name} defines none of actions, probabilities, choose and act")

    def probabilities(self, states: Ints) -> Doubles:
        """The chance of each action in each state, as (states, actions)."""
        return certainly(self.actions(states), self.game.num_actions)

    def choose(self, state: State) -> int:
        return int(self.actions(self._decision(state))[0])

    def policy(self, state: State) -> dict[int, float]:
        """The actions that the agent may choose, with their probabilities."""
        chances = self.probabilities(self._decision(state))[0]
        return {int(action): float(chances[action]) for action in chances.nonzero()[0]}

    def act(self, batch: Batch, rows: ArrayLike | None = None) -> Ints:
        """Actions for those games of a batch (default: all), given as indices or as a mask."""
        states = batch.states[self._decisions(batch, rows)]
        return self.actions(self.game.hide(states)) if len(states) else np.zeros(0, np.int64)

    @property
    def reads_batch(self) -> bool:
        """Whether it has its own `act`, which must then be kept from what players cannot see."""
        return getattr(self.act, "__func__", None) is not Agent.act

    def reseed(self, seed: int) -> None:
        """Restart all of the agent's chance."""
        restart_generator(getattr(self, "rng", None), seed)
        if (evaluator := getattr(self, "evaluator", None)) is not self:
            reseed(evaluator, seed)

    def act_in_new_batch(self, states: Ints) -> Ints:
        """`actions`, for an agent that knows only how to `act`."""
        batch, rows = self.game.batch(len(states)), np.arange(len(states))
        batch.begin(rows, states)
        actions = np.asarray(self.act(batch, rows))
        if batch.is_remembered:
            raise AgentError(
                f"agent {self.name!r} has memory, so it plays whole games and not single positions"
            )
        return actions

    def _decision(self, state: State) -> Ints:
        if self.game.check_state(state).is_over:
            raise InputError("the game is over, so there is nothing to choose")
        return self.game.hide(state.array[None].copy())

    def _decisions(self, batch: Batch, chosen: ArrayLike | None) -> Ints:
        rows = batch.chosen_rows(chosen)
        if batch.game != self.game:
            raise InputError(f"agent {self.name!r} plays {self.game}, not {batch.game}")
        if (batch.states[rows, MOVER] == NOBODY).any():
            raise InputError("a game is over, so there is nothing to choose")
        return rows

    def __repr__(self) -> str:
        return f"<agent {self.name} for {self.game}>"


class RandomAgent(Agent):
    """Uniform over the legal actions."""

    @property
    def is_uniform(self) -> bool:
        """Lets an environment draw this agent's moves itself."""
        return type(self) is RandomAgent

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
    """Plays the action with the highest score; with a temperature, a softmax of the scores."""

    def __init__(self, game: Game, seed: int | None = None, temperature: float = 0.0) -> None:
        super().__init__(game, seed)
        self.temperature = temperature

    def scores(self, states: Ints) -> Doubles:
        """(states, actions), far lower for illegal actions than for any legal one."""
        raise NotImplementedError

    def _actions_in_python(self, states: Ints) -> Ints:
        if self.temperature:
            return super()._actions_in_python(states)
        best: Ints = self.scores(states).argmax(axis=1)
        return best

    def probabilities(self, states: Ints) -> Doubles:
        if not self.temperature:
            return super().probabilities(states)
        scores = np.where(self.game.masks(states), self.scores(states), -np.inf)
        return softmax(scores, self.temperature)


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
