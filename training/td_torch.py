"""Temporal-difference learning for the networks that run in torch. Every seat's decisions count.

It values all legal moves at every step, and plays the best but for some random moves.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from dicefort.agents.base import softmax
from dicefort.agents.networks.base import Network
from dicefort.agents.networks.fortify.walk import WalkNetwork
from dicefort.agents.networks.fortify.walk_inputs import WalkInputs
from dicefort.agents.networks.seats import from_seat
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT
from dicefort.agents.values import best_values, for_movers
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.support.arrays import Doubles, Flags, Ints
from dicefort.support.errors import InputError
from dicefort.training.curriculum import VariantsLearner
from dicefort.training.games import TrainingGames
from dicefort.training.learner import Learner
from dicefort.training.opponents import SELF
from dicefort.training.recipe import Recipe
from dicefort.training.successors import count_successors


class Turn(NamedTuple):
    """One step of a batch. Values have a column for each seat."""

    moves: Moves
    move_values: Doubles
    played: Ints
    ended: Flags


class SelfPlay:
    """A batch of one variant, and the network that plays all its seats."""

    def __init__(self, network: Network, games: TrainingGames, learner: Learner) -> None:
        self.network, self.games, self.batch = network, games, games.batch
        self.settings, self.count_model_calls = learner.recipe.td, learner.count_model_calls
        self.evaluator = learner.player.for_game(network.game).evaluator()

    def move_values(self, moves: Moves) -> Doubles:
        if self.count_model_calls:
            before_roll = isinstance(self.network, WalkNetwork)
            self.count_model_calls(count_successors(moves.game, moves.states, before_roll))
        return self.evaluator.move_values(moves)

    def moves(self) -> Moves:
        return Moves(self.network.game, self.batch.states.copy())

    def play(self, moves: Moves, values: Doubles, rng: np.random.Generator) -> Turn:
        explores = rng.random(len(self.batch)) < self.settings.exploration
        at_random = rng.integers(moves.starts[:-1], moves.starts[1:])
        played = np.where(explores, at_random, moves.best(for_movers(moves, values)))
        return Turn(moves, values, played, self.games.step(moves.actions[played]).ended)


class TorchTdLearner(VariantsLearner):
    network: Network

    def __init__(self, recipe: Recipe) -> None:
        if not all(spec == SELF for spec in recipe.opponents):
            raise InputError('td takes opponents only with a network of kind "sparse"')
        super().__init__(recipe)

    def learn_once(self, rng: np.random.Generator) -> dict[str, float]:
        settings, rollouts, losses = self.recipe.td, [], []
        kind = AfterstateRollout if isinstance(self.network, WalkNetwork) else DecisionRollout
        for network, games in self.choose_variants(rng):
            self_play = SelfPlay(network, games, self)
            if self.teacher:
                self_play.evaluator = self.teachers_values(network.game)
            rollouts.append(kind(self_play, rng))
        self.network.train()
        for _ in range(settings.epochs):
            order = self.network.tensor(rng.permutation(len(rollouts[0])))
            for rows in order.split(-(-settings.minibatch // len(rollouts))):
                loss = torch.stack([rollout.loss(rows) for rollout in rollouts]).mean()
                loss.backward()
                self.optimiser.step(self.learning_rate, settings.max_grad_norm)
                losses.append(loss.item())
        self.network.eval()
        return {"loss": float(np.mean(losses))}


class DecisionRollout:
    """For a network with a value function: each move was valued by averaging over its dice.

    The value function learns the best move's value, and the policy a softmax of all the moves'.
    """

    def __init__(self, self_play: SelfPlay, rng: np.random.Generator) -> None:
        network = self.network = self_play.network
        game, turns = network.game, []
        for _ in range(self_play.settings.rollout):
            moves = self_play.moves()
            turns.append(self_play.play(moves, self_play.move_values(moves), rng))
        states = np.concatenate([turn.moves.states for turn in turns])
        best = np.concatenate([best_values(turn.moves, turn.move_values) for turn in turns])
        scores = np.concatenate(
            [
                turn.moves.by_action(for_movers(turn.moves, turn.move_values), -np.inf)
                for turn in turns
            ]
        )
        self.observations = network.tensor(game.observations(states))
        self.masks = network.tensor(game.masks(states)).bool()
        to_go = self_play.settings.gamma * (best - game.returns(states))
        self.to_go = network.tensor(from_seat(to_go, states[:, MOVER]).astype(np.float32))
        self.policy = network.tensor(softmax(scores, REWARD_PER_LOGIT).astype(np.float32))

    def __len__(self) -> int:
        return len(self.observations)

    def loss(self, rows: Tensor) -> Tensor:
        logits, values = self.network.logits_and_values(self.observations[rows], self.masks[rows])
        value_loss = mse_loss(values, self.to_go[rows, : values.shape[1]])
        return value_loss + cross_entropy(logits, self.policy[rows])


class AfterstateRollout:
    """For a network that values moves: TD(lambda), with each step averaged over the next roll.

    A move's target is the mean, over the dice, of the best reply's value, plus a share of the
    errors of the moves that followed. Neither luck nor a random move adds noise to it.
    """

    def __init__(self, self_play: SelfPlay, rng: np.random.Generator) -> None:
        assert isinstance(self_play.network, WalkNetwork)
        network = self.network = self_play.network
        turns, averages = [], []
        moves = self_play.moves()
        values = self_play.move_values(moves)
        for _ in range(self_play.settings.rollout):
            turns.append(self_play.play(moves, values, rng))
            rolling, moves = moves.afterstates[turns[-1].played], self_play.moves()
            average, values = _look_past_the_roll(self_play, rolling, moves)
            so_far = network.game.returns(rolling)
            averages.append(so_far + self_play.settings.gamma * (average - so_far))
        targets, later_error = [], np.zeros_like(averages[0])
        for turn, average in zip(reversed(turns), reversed(averages), strict=True):
            targets.append(average + self_play.settings.trace * later_error * ~turn.ended[:, None])
            later_error = targets[-1] - turn.move_values[turn.played]
        states = np.concatenate([turn.moves.states for turn in turns])
        actions = np.concatenate([turn.moves.actions[turn.played] for turn in turns])
        observations = network.tensor(network.game.observations(states))
        self.inputs: WalkInputs = network.spreader(observations, network.tensor(actions))
        rewards = from_seat(np.concatenate(targets[::-1]), states[:, MOVER])
        self.rewards = network.tensor(rewards.astype(np.float32))

    def __len__(self) -> int:
        return len(self.rewards)

    def loss(self, rows: Tensor) -> Tensor:
        return mse_loss(self.network.rewards(self.inputs.take(rows)), self.rewards[rows])


def _look_past_the_roll(
    self_play: SelfPlay, rolling: Ints, moves: Moves
) -> tuple[Doubles, Doubles]:
    """The values of `rolling` states, averaged over their dice, and the values of `moves`.

    One call serves both, since `moves` are mostly among the replies and cost nothing more.
    """
    game = moves.game
    outcomes = roll_every_way(game, rolling)
    if self_play.count_model_calls:
        self_play.count_model_calls(len(outcomes.children))
    live = outcomes.states[:, MOVER] != NOBODY
    both = Moves(game, np.concatenate([moves.states, outcomes.states[live]]))
    move_values, values = self_play.move_values(both), game.returns(outcomes.states)
    values[live] = best_values(both, move_values)[len(moves.states) :]
    return outcomes.expectation(values), move_values[: len(moves)]
