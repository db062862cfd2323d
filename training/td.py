"""Temporal-difference learning on afterstates, as in TD-Gammon, for any game with fair dice.

The network values the position that a move leaves. That value's target is the mean, over every
way the dice can fall, of the best reply's value, plus a share (lambda) of the errors that follow.
So neither luck nor a move made at random adds noise to it.
"""

from typing import NamedTuple

import numpy as np

from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.envs.core.tree import afterstates, roll_every_way
from dicefort.support.arrays import Doubles, Floats, Ints
from dicefort.support.threads import in_parallel
from dicefort.training.curriculum import VariantsLearner
from dicefort.training.games import TrainingGames
from dicefort.training.sparse_adam import SparseAdam
from dicefort.training.successors import count_replies, count_successors

_STATES_AT_ONCE = 256


class Examples(NamedTuple):
    """Positions of one variant, who views each, and where its value lies between its bounds."""

    network: SparseNetwork
    positions: Ints
    viewers: Ints
    shares: Floats


class TdLearner(VariantsLearner):
    optimiser: SparseAdam

    def learn_once(self, rng: np.random.Generator) -> dict[str, float]:
        settings = self.recipe.td
        sets = [self.play(network, games, rng) for network, games in self.choose_variants(rng)]
        steps, errors = -(-self.steps_per_update // settings.minibatch), []
        for _ in range(settings.epochs):
            orders = [np.array_split(rng.permutation(len(each.shares)), steps) for each in sets]
            for minibatch in zip(*orders, strict=True):
                size = sum(map(len, minibatch))
                for examples, rows in zip(sets, minibatch, strict=True):
                    errors += self.add_gradient(examples, rows, size)
                self.optimiser.step(self.learning_rate, settings.max_grad_norm)
        count = settings.epochs * sum(len(each.shares) for each in sets)
        return {"loss": sum(sorted(errors)) / max(count, 1)}

    def play(
        self, network: SparseNetwork, games: TrainingGames, rng: np.random.Generator
    ) -> Examples:
        game, settings, batch = games.game, self.recipe.td, games.batch
        games.begin_rollout(rng)
        positions, backups, goes_on = [], [], []
        best = self.back_up(network, batch.states, batch.states)[1]
        for _ in range(settings.rollout):
            explores = rng.random(len(batch)) < settings.exploration
            actions = np.where(explores, batch.random_actions(), best)
            moved = afterstates(game, batch.states, actions)
            result = games.step(actions)
            positions.append(moved if network.features.before_roll else result.reached)
            # An opponent's replies are not the best ones, so there the target is what came of them.
            ahead = np.where(games.opponents.is_self[:, None], positions[-1], result.following)
            backup, best = self.back_up(network, ahead, batch.states)
            backups.append(backup)
            goes_on.append(~result.ended[:, None])

        flat, targets = np.concatenate(positions), np.array(backups)
        if settings.gamma < 1:
            so_far = game.returns(flat).reshape(targets.shape)
            targets = so_far + settings.gamma * (targets - so_far)
        if self.teacher:
            outcomes, evaluator = roll_every_way(game, flat), self.teachers_values(game)
            targets = outcomes.expectation(evaluator.values(outcomes.states))
        elif settings.trace:
            values = network.values(flat).reshape(targets.shape)
            for step in reversed(range(settings.rollout - 1)):
                later_errors = targets[step + 1] - values[step + 1]
                targets[step] += settings.trace * goes_on[step] * later_errors
        return _examples(network, flat, targets.reshape(len(flat), -1))

    def back_up(
        self, network: SparseNetwork, states: Ints, decisions: Ints
    ) -> tuple[Doubles, Ints]:
        if self.count_model_calls:
            game, before_roll = network.game, network.features.before_roll
            self.count_model_calls(count_replies(game, states, before_roll))
            self.count_model_calls(count_successors(game, decisions, before_roll))
        return _back_up(network, states, decisions)

    def add_gradient(self, examples: Examples, chosen: Ints, size: int) -> list[float]:
        """Of the cross-entropy, over a minibatch of that size. Returns sums of squared errors."""
        squared_errors = []

        def loss(outputs: Floats, rows: slice) -> Floats:
            errors: Floats = (1 + np.tanh(outputs / 2)) / 2 - examples.shares[chosen[rows], None]
            squared_errors.append(float(np.square(errors).sum()))
            return errors / np.float32(size)

        positions, viewers = examples.positions.take(chosen, axis=0), examples.viewers[chosen]
        self.optimiser.add_gradient(positions, viewers, loss, examples.network)
        return squared_errors


def _back_up(network: SparseNetwork, states: Ints, decisions: Ints) -> tuple[Doubles, Ints]:
    """Each state's values after its dice and the best reply; and each decision's best move."""
    game = network.game
    values, best = np.zeros((len(states), game.num_players)), np.empty(len(states), np.int64)

    def fill(first: int) -> None:
        rows, work = slice(first, first + _STATES_AT_ONCE), network.new_workspace()
        network.kernels.back_up(
            game.config, states[rows], decisions[rows], work, values[rows], best[rows]
        )

    in_parallel(fill, range(0, len(states), _STATES_AT_ONCE))
    return values, best


def _examples(network: SparseNetwork, positions: Ints, targets: Doubles) -> Examples:
    (lows, highs), asked = network.bounds(positions), network.viewers(positions)
    shares = ((targets - lows)[asked] / (highs - lows)[asked]).clip(0, 1).astype(np.float32)
    return Examples(network, positions[asked[0]], asked[1], shares)
