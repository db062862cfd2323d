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
from dicefort.agents.networks.walk import WalkNetwork
from dicefort.agents.networks.walk_inputs import WalkInputs
from dicefort.agents.values import for_movers
from dicefort.envs.arrays import Doubles, Flags, Ints
from dicefort.envs.engine.rules import MOVER
from dicefort.envs.tree import Moves
from dicefort.training.curriculum import training_games
from dicefort.training.learner import Learner
from dicefort.training.recipe import Recipe, TdSettings

_TABLES_PER_UPDATE = 4


class Turn(NamedTuple):
    """One step of a batch. Values have a column for each seat."""

    moves: Moves
    move_values: Doubles
    best: Ints
    played: Ints
    ended: Flags
    ending_values: Doubles
    """For the games that ended: their returns, or the played move's value if they were cut off."""


class Table:
    """A batch of one variant, and the network that plays all its seats."""

    def __init__(self, network: Network, games: int, seed: int, settings: TdSettings) -> None:
        self.network, self.evaluator, self.settings = network, network.evaluator(), settings
        self.batch = network.game.batch(games, seed, max_turns=settings.max_turns)

    def look(self) -> tuple[Moves, Doubles, Ints]:
        """The legal moves, their values, and each game's best."""
        moves = Moves(self.network.game, self.batch.states.copy())
        values = self.evaluator.move_values(moves)
        return moves, values, moves.best(for_movers(moves, values))

    def play(self, rng: np.random.Generator) -> Turn:
        moves, values, best = self.look()
        explores = rng.random(len(best)) < self.settings.exploration
        played = np.where(explores, rng.integers(moves.starts[:-1], moves.starts[1:]), best)
        _, terminated, truncated = self.batch.step(moves.actions[played])
        returns = self.network.game.returns(self.batch.final_states)
        ending_values = np.where(terminated[:, None], returns, values[played])
        return Turn(moves, values, best, played, terminated | truncated, ending_values)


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
        lessons = [self._lesson(self.tables[index], rng) for index in chosen]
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
            for name, array in table.batch.memory().items()
        }

    def _lesson(
        self, table: Table, rng: np.random.Generator
    ) -> "DecisionLesson | AfterstateLesson":
        turns = [table.play(rng) for _ in range(self.settings.rollout)]
        if isinstance(table.network, Mlp):
            return DecisionLesson(table.network, turns)
        assert isinstance(table.network, WalkNetwork)
        _, values, best = table.look()
        return AfterstateLesson(table.network, turns, values[best], self.settings.trace)

    def _minibatches(self, examples: int, rng: np.random.Generator) -> Iterator[Tensor]:
        size = -(-self.settings.minibatch // self.tables_per_update)
        for _ in range(self.settings.epochs):
            yield from self.network.tensor(rng.permutation(examples)).split(size)


class DecisionLesson:
    """For a network with a value function: each move was valued by averaging over its dice.

    The value function learns the best move's value, and the policy a softmax of all the moves'.
    """

    def __init__(self, network: Mlp, turns: list[Turn]) -> None:
        game, self.network = network.game, network
        states = np.concatenate([turn.moves.states for turn in turns])
        best = np.concatenate([turn.move_values[turn.best] for turn in turns])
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
    """For a network that values moves: each played move learns its lambda-return."""

    def __init__(
        self, network: WalkNetwork, turns: list[Turn], next_values: Doubles, trace: float
    ) -> None:
        self.network = network
        targets = []
        for turn in reversed(turns):
            target = np.where(turn.ended[:, None], turn.ending_values, next_values)
            targets.append(target)
            # Only the played move's error is passed back, so a random move misleads no earlier one.
            error = target - turn.move_values[turn.played]
            next_values = turn.move_values[turn.best] + trace * error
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
