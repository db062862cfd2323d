"""Temporal-difference learning in self-play, as in TD-Gammon. Every seat's decisions count.

Both learners value all legal moves at every step, and play the best but for some random moves.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from dicefort.agents.base import softmax
from dicefort.agents.networks.base import REWARD_PER_LOGIT, Network, from_seat
from dicefort.agents.networks.mlp import Mlp
from dicefort.agents.networks.fortify.walk import WalkNetwork
from dicefort.agents.networks.fortify.walk_inputs import WalkInputs
from dicefort.agents.values import Evaluator, best_values, for_movers
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.support.arrays import Doubles, Flags, Ints
from dicefort.training.curriculum import training_games
from dicefort.training.learner import Learner
from dicefort.training.recipe import Recipe, TdSettings

_TABLES_PER_UPDATE = 4


class Turn(NamedTuple):
    """One step of a batch. Values have a column for each seat."""

    moves: Moves
    move_values: Doubles
    played: Ints
    ended: Flags


class Table:
    """A batch of one variant, and the network that plays all its seats."""

    def __init__(self, network: Network, games: int, seed: int, settings: TdSettings) -> None:
        self.network, self.evaluator, self.settings = network, network.evaluator(), settings
        self.batch = network.game.batch(games, seed, max_turns=settings.max_turns)

    def moves(self) -> Moves:
        return Moves(self.network.game, self.batch.states.copy())

    def play(self, moves: Moves, values: Doubles, rng: np.random.Generator) -> Turn:
        explores = rng.random(len(self.batch)) < self.settings.exploration
        at_random = rng.integers(moves.starts[:-1], moves.starts[1:])
        played = np.where(explores, at_random, moves.best(for_movers(moves, values)))
        _, terminated, truncated = self.batch.step(moves.actions[played])
        return Turn(moves, values, played, terminated | truncated)


class TdLearner(Learner):
    def __init__(self, recipe: Recipe) -> None:
        self.settings = settings = recipe.td
        super().__init__(recipe, settings.learning_rate, values_every_seat=True)
        games = training_games(self.game, settings)
        if games != [self.game] and not recipe.network.any_board:
            raise ValueError("boards, generated_boards and seatings need network.any_board = true")
        network = self.network
        self.tables_per_update = min(len(games), _TABLES_PER_UPDATE)
        self.tables = [
            Table(
                network.for_game(game) if isinstance(network, WalkNetwork) else network,
                -(-settings.games // self.tables_per_update),
                recipe.seed * len(games) + index,
                settings,
            )
            for index, game in enumerate(games)
        ]

    def learn_once(self, rng: np.random.Generator) -> dict[str, float]:
        chosen = rng.choice(len(self.tables), self.tables_per_update, replace=False)
        kind = AfterstateLesson if isinstance(self.network, WalkNetwork) else DecisionLesson
        lessons = [kind(self.tables[index], rng) for index in chosen]
        self.steps += sum(len(lesson) for lesson in lessons)
        losses = []
        for rows in self._minibatches(len(lessons[0]), rng):
            loss = torch.stack([lesson.loss(rows) for lesson in lessons]).mean()
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            losses.append(loss.item())
        return {"loss": float(np.mean(losses))}

    def memory(self) -> dict[str, np.ndarray]:
        return {
            f"{index}/{name}": array
            for index, table in enumerate(self.tables)
            for name, array in table.batch.state_dict().items()
        }

    def _minibatches(self, examples: int, rng: np.random.Generator) -> Iterator[Tensor]:
        size = -(-self.settings.minibatch // self.tables_per_update)
        for _ in range(self.settings.epochs):
            yield from self.network.tensor(rng.permutation(examples)).split(size)


class DecisionLesson:
    """For a network with a value function: each move was valued by averaging over its dice.

    The value function learns the best move's value, and the policy a softmax of all the moves'.
    """

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        assert isinstance(table.network, Mlp)
        network = self.network = table.network
        game, turns = network.game, []
        for _ in range(table.settings.rollout):
            moves = table.moves()
            turns.append(table.play(moves, table.evaluator.move_values(moves), rng))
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
        self.to_come = network.tensor(
            from_seat(best - game.returns(states), states[:, MOVER])
        ).float()
        self.policy = network.tensor(softmax(scores, REWARD_PER_LOGIT)).float()

    def __len__(self) -> int:
        return len(self.observations)

    def loss(self, rows: Tensor) -> Tensor:
        observations = self.observations[rows]
        value_loss = mse_loss(self.network.critic(observations), self.to_come[rows])
        logits = self.network(observations, self.masks[rows])
        return value_loss + cross_entropy(logits, self.policy[rows])


class AfterstateLesson:
    """For a network that values moves: TD(lambda), with each step averaged over the next roll.

    A move's target is the mean, over the dice, of the best reply's value, plus a share of the
    errors of the moves that followed. Neither luck nor a random move adds noise to it.
    """

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        assert isinstance(table.network, WalkNetwork)
        network = self.network = table.network
        turns, averages = [], []
        moves = table.moves()
        values = table.evaluator.move_values(moves)
        for _ in range(table.settings.rollout):
            turns.append(table.play(moves, values, rng))
            rolling, moves = moves.afterstates[turns[-1].played], table.moves()
            average, values = _look_past_the_roll(table.evaluator, rolling, moves)
            averages.append(average)
        targets, later_error = [], np.zeros_like(averages[0])
        for turn, average in zip(reversed(turns), reversed(averages), strict=True):
            targets.append(average + table.settings.trace * later_error * ~turn.ended[:, None])
            later_error = targets[-1] - turn.move_values[turn.played]
        states = np.concatenate([turn.moves.states for turn in turns])
        actions = np.concatenate([turn.moves.actions[turn.played] for turn in turns])
        observations = network.tensor(network.game.observations(states))
        self.inputs: WalkInputs = network.spreader(observations, network.tensor(actions))
        rewards = from_seat(np.concatenate(targets[::-1]), states[:, MOVER])
        self.rewards = network.tensor(rewards).float()

    def __len__(self) -> int:
        return len(self.rewards)

    def loss(self, rows: Tensor) -> Tensor:
        return mse_loss(self.network.rewards(self.inputs.take(rows)), self.rewards[rows])


def _look_past_the_roll(
    evaluator: Evaluator, rolling: Ints, moves: Moves
) -> tuple[Doubles, Doubles]:
    """The values of `rolling` states, averaged over their dice, and the values of `moves`.

    One call serves both, since `moves` are mostly among the replies and cost nothing more.
    """
    game = evaluator.game
    outcomes = roll_every_way(game, rolling)
    live = outcomes.states[:, MOVER] != NOBODY
    both = Moves(game, np.concatenate([moves.states, outcomes.states[live]]))
    move_values, values = evaluator.move_values(both), game.returns(outcomes.states)
    values[live] = best_values(both, move_values)[len(moves.states) :]
    return outcomes.expectation(values), move_values[: len(moves)]
