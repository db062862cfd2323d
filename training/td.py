"""Temporal-difference learning on afterstates, as in TD-Gammon, for any game with fair dice.

The network values the position that a move leaves. That value's target is the mean, over every
way the dice can fall, of the best reply's value, plus a share (lambda) of the errors that follow.
So neither luck nor a move made at random adds noise to it.

In a network that plays by a policy, the critic learns those values, and the policy follows them.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from dicefort.agents.base import softmax
from dicefort.agents.heuristics import REWARD_SO_FAR
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT
from dicefort.agents.networks.trainable import BackUp, Examples, TrainableNetwork, Transitions
from dicefort.agents.specs import load_evaluator
from dicefort.envs.core.game import Game
from dicefort.envs.core.scoring import score_states
from dicefort.envs.core.tree import afterstates, roll_every_way
from dicefort.envs.engine.rules import MOVER
from dicefort.support.arrays import Doubles, Flags, Floats, Ints
from dicefort.training.games import TrainingGames
from dicefort.training.learner import Figures, Learner, Variant
from dicefort.training.settings import (
    Count,
    Epochs,
    Fraction,
    LearnerSettings,
    LearningRate,
    Minibatch,
    RolloutLength,
)
from dicefort.training.successors import count_replies, count_successors

_TRAILING = 0.2  # The share of a loss that the heuristic must expect.
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # The fractions of its multiples fall evenly between 0 and 1.


class TdSettings(LearnerSettings):
    games: Count = 256
    rollout: RolloutLength = 16
    minibatch: Minibatch = 512
    epochs: Epochs = 1
    learning_rate: LearningRate = 3e-3
    exploration: Fraction = 0.05
    """The share of moves made at random."""
    opening_exploration: Fraction | None = None
    """That share until the first turn is over, if it differs. A game has only one opening."""
    trace: Fraction = 0.7
    """The lambda of TD(lambda)."""
    discount_to_heuristic: bool = False
    """Let `gamma` value endless play as the heuristic does, so that a lead is worth building."""
    discount_from: Annotated[int, Field(ge=0)] = 0
    """The turn from which `gamma` applies. In a game that soon ends, it only biases the values."""
    round_limits: Annotated[list[Count], Field(min_length=2, max_length=2)] | None = None
    """If set, each game is cut off at its own limit, between these numbers of rounds. Under one
    limit, the games that never end take nearly every step, and few are left for the openings."""
    sparring_from: Annotated[int, Field(ge=0)] | None = None
    """If set, the opponents play only from this turn on, and only for a side that trails. Equals
    seldom reach a won game that has still to be finished, and see no use in attacking a sound
    defence. Choosing by the position keeps a move's style from telling who will win."""
    seatings_at_once: Count = 4
    """How many of `variants.seatings` share each update."""


class TdLearner(Learner):
    Settings = TdSettings
    settings: TdSettings
    learns_values = True

    @property
    def variants_at_once(self) -> int:
        return self.settings.seatings_at_once

    @property
    def sees_every_seat(self) -> bool:
        return self.settings.sparring_from is not None

    def learn_once(self, rng: np.random.Generator) -> Figures:
        settings, variants = self.settings, self.choose_variants(rng)
        sets = [(each.network, examples) for each in variants for examples in self.play(each, rng)]
        sizes = [len(examples.states) for _, examples in sets]
        steps, errors = -(-self.steps_per_update // settings.minibatch), []
        for _ in range(settings.epochs):
            orders = [np.array_split(rng.permutation(size), steps) for size in sizes]
            for minibatch in zip(*orders, strict=True):
                for (network, examples), rows in zip(sets, minibatch, strict=True):
                    errors += self.add_gradient(network, examples, rows, sum(map(len, minibatch)))
                self.optimiser.step(self.learning_rate, settings.max_grad_norm)
        return {"loss": sum(sorted(errors)) / max(settings.epochs * sum(sizes), 1)}

    def play(self, variant: Variant, rng: np.random.Generator) -> list[Examples]:
        """Play `rollout` steps in every game, and find what to learn from them."""
        settings, games, network = self.settings, variant.games, variant.player
        game, batch = games.game, games.batch
        games.begin_rollout(rng)
        steps, goes_on, explored, turns = [], [], [], []
        limits = self.turn_limits(games)
        back_ups = [self.back_up(network, batch.states, batch.states)]
        for _ in range(settings.rollout):
            actions, explores = self.choose_actions(games, back_ups[-1].best, rng)
            explored.append(explores[:, None])
            turns.append(batch.turns[:, None].copy())
            decisions = batch.states.copy()
            result = games.step(actions)
            if (is_cut := batch.turns >= limits).any():
                games.restart(np.flatnonzero(is_cut))
            left = afterstates(game, decisions, actions) if network.before_roll else result.reached
            steps.append(Transitions(decisions, actions, left))
            # An opponent's replies are not the best ones, so there the target is what came of them.
            ahead = np.where(games.shows_every_seat[:, None], left, result.following)
            back_ups.append(self.back_up(network, ahead, batch.states))
            goes_on.append(~(result.ended | is_cut)[:, None])

        played = Transitions(*map(np.concatenate, zip(*steps, strict=True)))
        targets = np.array([each.values for each in back_ups[1:]])
        if settings.gamma < 1:
            endless = self.endless_values(game, played.positions).reshape(targets.shape)
            gamma = np.where(np.array(turns) < settings.discount_from, 1, settings.gamma)
            targets = endless + gamma * (targets - endless)
        teacher = self.teacher and load_evaluator(self.teacher(game), game)[0]
        if teacher:
            outcomes = roll_every_way(game, played.positions)
            targets = outcomes.expectation(teacher.values(outcomes.states))
        elif settings.trace:
            values = _estimates(network, played, back_ups[:-1], targets, np.array(explored))
            for step in reversed(range(settings.rollout - 1)):
                later_errors = targets[step + 1] - values[step + 1]
                targets[step] += settings.trace * goes_on[step] * later_errors
        examples = [network.examples(played, targets.reshape(-1, game.num_players))]
        if network.has_policy and teacher:
            examples.append(_following(played.decisions, teacher.score_actions(played.decisions)))
        elif network.has_policy:
            scores = np.array([each.scores for each in back_ups[:-1]])
            examples.append(_following(played.decisions, scores.reshape(-1, game.num_actions)))
        return examples

    def choose_actions(
        self, games: TrainingGames, best: Ints, rng: np.random.Generator
    ) -> tuple[Ints, Flags]:
        """An action in each game, and whether it was drawn at random in place of the best."""
        settings, batch = self.settings, games.batch
        share = np.full(len(batch), settings.exploration)
        if settings.opening_exploration is not None:
            share[batch.turns == 0] = settings.opening_exploration
        actions = np.where(rng.random(len(batch)) < share, batch.random_actions(), best)
        explores = actions != best
        if settings.sparring_from is not None:
            is_due = ~games.opponents.is_self & (batch.turns >= settings.sparring_from)
            rows = np.flatnonzero(is_due)
            rows = rows[_mover_trails(games.game, batch.states[rows])]
            actions[rows], explores[rows] = games.opponents.act(batch, rows), False
        return actions, explores

    def turn_limits(self, games: TrainingGames) -> Doubles:
        """Of each game, besides `max_turns`. They are even on a log scale, for every opponent."""
        if self.settings.round_limits is None:
            return np.full(len(games.batch), np.inf)
        places = np.arange(len(games.batch)) * _GOLDEN_RATIO % 1
        rounds = np.exp(np.interp(places, (0, 1), np.log(self.settings.round_limits)))
        limits: Doubles = np.round(rounds * games.game.num_players)
        return limits

    def endless_values(self, game: Game, positions: Ints) -> Doubles:
        """What play that never ends is worth, which `gamma` discounts towards."""
        if self.settings.discount_to_heuristic:
            return _heuristic_values(game, positions)
        return game.returns(positions)

    def back_up(self, network: TrainableNetwork, positions: Ints, decisions: Ints) -> BackUp:
        if meter := self.meter:
            meter.count_model_calls(count_replies(network.game, positions, network.before_roll))
            meter.count_model_calls(count_successors(network.game, decisions, network.before_roll))
        return network.back_up(positions, decisions)

    def add_gradient(
        self, network: TrainableNetwork, examples: Examples, chosen: Ints, size: int
    ) -> list[float]:
        """Of some rows of a minibatch of that size. Returns sums of their errors."""
        errors = []

        def loss(outputs: Floats, rows: slice) -> Floats:
            gradient, error = examples.loss(outputs, examples.targets[chosen[rows]])
            errors.append(error)
            return gradient / np.float32(size)

        states = examples.states.take(chosen, axis=0)
        self.optimiser.add_gradient(network, states, examples.picks[chosen], loss)
        return errors


def _heuristic_values(game: Game, states: Ints) -> Doubles:
    return score_states(game, game.hooks.heuristic or REWARD_SO_FAR, states)


def _mover_trails(game: Game, states: Ints) -> Flags:
    values = _heuristic_values(game, states)[np.arange(len(states)), states[:, MOVER]]
    trails: Flags = values < -_TRAILING / (game.num_sides - 1)
    return trails


def _estimates(
    network: TrainableNetwork,
    played: Transitions,
    back_ups: list[BackUp],
    targets: Doubles,
    explored: Flags,
) -> Doubles:
    """What each step's target is compared with, to find the error that the trace carries back."""
    if back_ups[0].best_values is None:
        return network.values_of(played).reshape(targets.shape)
    # That saves a second pass. A random move counts as having no error, but what a sparring
    # partner's move gives away counts as one, so that the network learns to expect it.
    return np.where(explored, targets, np.array([each.best_values for each in back_ups]))


def _following(decisions: Ints, values: Doubles) -> Examples:
    """For a policy: a softmax of the moves' values."""
    policy = softmax(values, REWARD_PER_LOGIT).astype(np.float32)
    return Examples(decisions, decisions[:, MOVER], policy, _cross_entropy)


def _cross_entropy(outputs: Floats, targets: Floats) -> tuple[Floats, float]:
    actions, gradient = targets.shape[1], np.zeros_like(outputs)
    policy = softmax(outputs[:, :actions].astype(np.float64), 1.0)
    gradient[:, :actions] = policy - targets
    return gradient, -float((targets * np.log(policy.clip(1e-30))).sum())
