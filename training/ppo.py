"""Proximal policy optimisation (Schulman et al., 2017), straight on the batch.

Every seat's moves are samples. The critic gives each seat's return to go, so rewards need no
signs: teams, eliminations and rewards paid off turn all follow from the same sum. Kernels sample,
and give the loss's gradient, over the legal actions alone. Nothing here looks ahead in the rules.
"""

import math
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from dicefort.agents.networks.layers import list_legal
from dicefort.agents.networks.seats import by_seat, from_seat
from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.rules import ACTIONS, MOVER
from dicefort.support.arrays import Doubles, Floats, Ints
from dicefort.support.errors import InputError
from dicefort.training.learner import Figures, Learner, Variant
from dicefort.training.settings import (
    Count,
    Epochs,
    Fraction,
    LearnerSettings,
    LearningRate,
    Minibatch,
    RolloutLength,
    Schedule,
)

FIGURES = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")
POLICY_LOSS, VALUE_LOSS, ENTROPY_LOSS, APPROX_KL, CLIPPED = range(len(FIGURES))


class PpoSettings(LearnerSettings):
    games: Count = 1024
    rollout: RolloutLength = 16
    minibatch: Minibatch = 1024
    epochs: Epochs = 2
    learning_rate: LearningRate = 2e-3
    gae_lambda: Fraction = 0.7
    clip_range: Annotated[float, Field(gt=0)] = 0.2
    entropy: Annotated[float, Field(ge=0)] = 0.02
    entropy_schedule: Schedule = "linear"
    value_coefficient: Annotated[float, Field(ge=0)] = 0.5
    normalise_advantages: bool = True

    @model_validator(mode="after")
    def _can_normalise_advantages(self) -> Self:
        if self.games * self.rollout % self.minibatch == 1:
            raise InputError("games times rollout would leave a last minibatch of one step")
        return self


class Rollout(NamedTuple):
    """A row for each decision."""

    states: Ints
    actions: Ints
    log_probabilities: Floats
    advantages: Floats
    returns: Floats
    """Each seat's return to go, from the mover on."""


class Coefficients(NamedTuple):
    clip_range: float
    value: float
    entropy: float
    scale: float
    """One over the size of the minibatch."""


class PpoLearner(Learner):
    Settings = PpoSettings
    settings: PpoSettings
    takes_shaped_rewards = True

    def learn_once(self, rng: np.random.Generator) -> Figures:
        settings, (variant,) = self.settings, self.choose_variants(rng)
        rollout = self.play(variant, rng)
        count = len(rollout.actions)
        if settings.normalise_advantages:
            rollout.advantages[:] -= rollout.advantages.mean()
            rollout.advantages[:] /= rollout.advantages.std() + 1e-8
        entropy = settings.entropy * self.decay(settings.entropy_schedule)
        totals = np.zeros(len(FIGURES))
        for _ in range(settings.epochs):
            order = rng.permutation(count)
            for first in range(0, count, settings.minibatch):
                chosen = order[first : first + settings.minibatch]
                totals += self.improve(variant.network, rollout, chosen, entropy)
        return dict(zip(FIGURES, (totals / count / settings.epochs).tolist(), strict=True))

    def play(self, variant: Variant, rng: np.random.Generator) -> Rollout:
        """Play `rollout` steps in every game, and find their generalised advantages."""
        settings, games, network = self.settings, variant.games, variant.network
        game = games.game
        shape = settings.rollout, settings.games
        states = np.empty((*shape, game.state_size), np.int64)
        actions, log_probabilities = np.empty(shape, np.int64), np.empty(shape, np.float32)
        values, rewards = np.empty((2, *shape, game.num_players), np.float32)
        goes_on = np.empty((*shape, 1), np.float32)
        games.begin_rollout(rng)
        for step in range(settings.rollout):
            states[step] = games.batch.states
            actions[step], log_probabilities[step], values[step] = self.act(
                network, states[step], rng
            )
            if self.teacher:
                actions[step], log_probabilities[step] = games.ask(self.teacher(game)), math.inf
            result = games.step(actions[step])
            rewards[step], goes_on[step, :, 0] = result.rewards, ~result.ended
            if result.truncated.any():  # The turn limit is no ending, so the critic stands in.
                cut_off = result.following[result.truncated]
                rewards[step, result.truncated] += (
                    settings.gamma * self.act(network, cut_off, rng)[2]
                )

        advantages = np.empty_like(values)
        later_values, later_advantages = (
            self.act(network, games.batch.states, rng)[2],
            np.float32(0),
        )
        for step in reversed(range(settings.rollout)):
            ahead = later_values + settings.gae_lambda * later_advantages
            advantages[step] = rewards[step] + settings.gamma * goes_on[step] * ahead - values[step]
            later_values, later_advantages = values[step], advantages[step]

        decisions, by_row = states.reshape(actions.size, -1), advantages.reshape(actions.size, -1)
        movers = decisions[:, MOVER]
        returns = from_seat(by_row + values.reshape(by_row.shape), movers)
        own = by_row[np.arange(actions.size), movers]
        return Rollout(decisions, actions.ravel(), log_probabilities.ravel(), own, returns)

    def act(
        self, network: TrainableNetwork, states: Ints, rng: np.random.Generator
    ) -> tuple[Ints, Floats, Floats]:
        """Sampled actions, their log-probabilities, and each seat's value."""
        game, draws = network.game, rng.random(len(states))
        actions, logs = np.empty(len(states), np.int64), np.empty(len(states), np.float32)
        values = np.empty((len(states), game.num_players), np.float32)

        def use(outputs: Floats, rows: slice) -> None:
            policy = new_policy(game.num_actions)
            sample(
                game.config, states[rows], outputs, draws[rows], policy, actions[rows], logs[rows]
            )
            values[rows] = by_seat(outputs[:, game.num_actions :], states[rows, MOVER])

        self.optimiser.predict(network, states, use)
        return actions, logs, values

    def improve(
        self, network: TrainableNetwork, rollout: Rollout, chosen: Ints, entropy: float
    ) -> Doubles:
        """One step of gradient descent on those rows; returns the sums of their FIGURES."""
        game, settings, states = network.game, self.settings, rollout.states.take(chosen, axis=0)
        weights = Coefficients(
            settings.clip_range, settings.value_coefficient, entropy, 1 / len(chosen)
        )
        totals: dict[int, Doubles] = {}

        def loss(outputs: Floats, rows: slice) -> Floats:
            gradient, policy = np.zeros_like(outputs), new_policy(game.num_actions)
            figures = totals[rows.start] = np.zeros(len(FIGURES))
            # Gathered first, since the kernel would wait for memory at each row.
            part = Rollout._make(column.take(chosen[rows], axis=0) for column in rollout)
            loss_gradient(game.config, part, outputs, weights, policy, gradient, figures)
            return gradient

        self.optimiser.add_gradient(network, states, states[:, MOVER], loss)
        self.optimiser.step(self.learning_rate, settings.max_grad_norm)
        return sum((totals[first] for first in sorted(totals)), np.zeros(len(FIGURES)))


class Policy(NamedTuple):
    """Working memory for one state, with an entry for each legal action."""

    actions: Ints
    probabilities: Floats
    logs: Floats


def new_policy(actions: int) -> Policy:
    return Policy(np.empty(actions, np.int64), *np.empty((2, actions), np.float32))


@rule
def softmax(config: Ints, state: Ints, logits: Floats, policy: Policy) -> int:
    """Fill in `policy`, and return the number of legal actions."""
    choices = list_legal(config, state, policy.actions)
    highest, total = np.float32(-math.inf), np.float32(0)
    for rank in range(choices):
        policy.logs[rank] = logits[policy.actions[rank]]
        highest = max(highest, policy.logs[rank])
    for rank in range(choices):
        # The floor keeps the gradients of hopeless moves from becoming slow, subnormal numbers.
        policy.probabilities[rank] = math.exp(max(policy.logs[rank] - highest, np.float32(-30)))
        total += policy.probabilities[rank]
    shift = highest + math.log(total)
    for rank in range(choices):
        policy.probabilities[rank] /= total
        policy.logs[rank] -= shift
    return choices


@kernel
def sample(
    config: Ints,
    states: Ints,
    outputs: Floats,
    draws: Doubles,
    policy: Policy,
    actions: Ints,
    log_probabilities: Floats,
) -> None:
    for row in range(len(states)):
        rank, below = 0, 0.0
        for earlier in range(softmax(config, states[row], outputs[row], policy) - 1):
            below += policy.probabilities[earlier]
            rank += below <= draws[row]
        actions[row], log_probabilities[row] = policy.actions[rank], policy.logs[rank]


@kernel
def loss_gradient(
    config: Ints,
    rollout: Rollout,
    outputs: Floats,
    weights: Coefficients,
    policy: Policy,
    gradient: Floats,
    figures: Doubles,
) -> None:
    """Of the clipped surrogate, less the entropy bonus, plus the critic's squared error.

    A teacher's move, marked by an infinite log-probability, is imitated by cross-entropy instead.
    """
    players = rollout.returns.shape[1]
    for row in range(len(outputs)):
        choices = softmax(config, rollout.states[row], outputs[row], policy)
        action, advantage = rollout.actions[row], rollout.advantages[row]
        entropy = log_probability = 0.0
        for rank in range(choices):
            entropy -= policy.probabilities[rank] * policy.logs[rank]
            log_probability += policy.logs[rank] * (policy.actions[rank] == action)

        log_ratio = log_probability - rollout.log_probabilities[row]
        if log_ratio == -math.inf:
            log_ratio, advantage = 0.0, 1.0
        ratio = math.exp(min(log_ratio, 20.0))
        clipped = min(max(ratio, 1 - weights.clip_range), 1 + weights.clip_range)
        surrogate = min(ratio * advantage, clipped * advantage)
        # The surrogate's gradient by the log-probability, which is 0 where it is clipped.
        by_log = surrogate if surrogate == ratio * advantage else 0.0
        for rank in range(choices):
            probability, is_played = policy.probabilities[rank], policy.actions[rank] == action
            of_entropy = weights.entropy * probability * (policy.logs[rank] + entropy)
            of_surrogate = by_log * (is_played - probability)
            gradient[row, policy.actions[rank]] = weights.scale * (of_entropy - of_surrogate)

        for place in range(players):
            error = outputs[row, config[ACTIONS] + place] - rollout.returns[row, place]
            of_error = weights.value * 2 * error / players
            gradient[row, config[ACTIONS] + place] = weights.scale * of_error
            figures[VALUE_LOSS] += error * error / players
        figures[POLICY_LOSS] -= surrogate
        figures[ENTROPY_LOSS] -= entropy
        figures[APPROX_KL] += ratio - 1 - log_ratio
        figures[CLIPPED] += clipped != ratio
