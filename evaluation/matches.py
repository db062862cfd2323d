"""Playing one agent against others in batches, with the seats rotated over the same dice."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.external import UsersAgent
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import ask_each
from dicefort.envs.engine.rules import NOBODY
from dicefort.evaluation.scores import Endings, by_side, endings
from dicefort.support.arrays import Doubles, Flags, Ints
from dicefort.support.checks import whole_number

MAX_GAMES = 10**12
MAX_TURNS = 10**9
_MOST_GAMES_AT_ONCE = 1 << 15
_BATCH_BYTES = 1 << 26


class Step(NamedTuple):
    """One decision in each of some games of a round."""

    rows: Ints
    before: Ints
    actions: Ints
    after: Ints
    by_agent: Flags
    """Where the evaluated agent chose, rather than an opponent."""


class Round:
    """Whole rotations that are played as one batch.

    A rotation is one game for each side, all with the same dice. The agent plays side
    `row % sides` of game `row`, and its opponents follow it round the table.
    """

    def __init__(self, game: Game, rotations: range, seed: int, max_turns: int) -> None:
        self.game = game
        self.first_game = rotations.start * game.num_sides
        streams = np.repeat(np.array(rotations), game.num_sides)
        self.batch = game.batch(
            len(streams), seed, max_turns=max_turns, streams=streams, restart=False
        )
        self.sides: Ints = np.arange(len(streams)) % game.num_sides
        self.truncated: Flags = np.zeros(len(streams), np.bool_)

    def __len__(self) -> int:
        return len(self.sides)

    def play(self, players: Sequence[Agent]) -> Iterator[Step]:
        """Play every game to its end."""
        batch = self.batch
        while len(rows := np.flatnonzero(batch.to_move != NOBODY)):
            movers = self.players_at(batch.to_move[rows], rows, len(players))
            before, actions = batch.states[rows], ask_each(players, movers, batch, rows)
            self.truncated[rows] = batch.step(actions, rows)[2]
            yield Step(rows, before, actions, batch.states[rows], movers == 0)

    def players_at(self, seats: Ints, rows: Ints | int, count: int) -> Ints:
        """Which of `count` players has each seat: the agent is 0, and the last has all the rest.

        Turns pass from each seat to the next higher one, so the players are in turn order.
        """
        places: Ints = np.minimum((seats - self.sides[rows]) % self.game.num_sides, count - 1)
        return places

    def for_agent(self, values: Doubles, rows: Ints | slice = slice(None)) -> Doubles:
        """From (rows, seats) values, those of the agent's side."""
        return by_side(self.game, values)[np.arange(len(values)), self.sides[rows]]

    def by_rotation(self, values: Doubles | Flags) -> Doubles:
        """Each rotation's mean of one value a game."""
        means: Doubles = values.reshape(-1, self.game.num_sides).mean(axis=1)
        return means

    @property
    def rewards(self) -> Doubles:
        """The agent's reward so far in each game."""
        return self.for_agent(self.game.returns(self.batch.states))

    def endings(self) -> Endings:
        """How each game ended for the agent's side."""
        own = np.arange(len(self)), self.sides
        won, unfinished, lost, scores = endings(self.game, self.batch.states)
        return Endings(won[own], unfinished[own], lost[own], scores[own])

    @property
    def ahead(self) -> Doubles:
        """The share of the other sides that earned less than the agent's; a tie counts half."""
        rewards = by_side(self.game, self.game.returns(self.batch.states))
        lead: Doubles = np.sign(self.rewards[:, None] - rewards).sum(axis=1)
        return (1 + lead / (self.game.num_sides - 1)) / 2


class Watcher:
    """Something that follows the rounds of a match."""

    def begin(self, played: Round) -> None:
        """The opening dice have fallen."""

    def follow(self, played: Round, step: Step) -> None:
        """A move was made in each running game, and its dice have fallen."""

    def end(self, played: Round) -> None:
        """Every game is over or truncated."""


class Match:
    """At least `games` games, in whole rotations."""

    def __init__(self, game: Game, games: int, seed: int, max_turns: int) -> None:
        self.game = game
        self.rotations = -(-whole_number("games", games, 1, MAX_GAMES) // game.num_sides)
        self.seed = whole_number("seed", seed, 0)
        self.max_turns = whole_number("max_turns", max_turns, 1, MAX_TURNS)

    @property
    def games(self) -> int:
        return self.rotations * self.game.num_sides

    def play(self, players: Sequence[Agent], watchers: Sequence[Watcher]) -> None:
        """`players` are the agent, and then one opponent for all other sides or one for each."""
        for played in self._rounds():
            for watcher in watchers:
                watcher.begin(played)
            for step in played.play(players):
                for watcher in watchers:
                    watcher.follow(played, step)
            for watcher in watchers:
                watcher.end(played)

    @contextmanager
    def seating(self, players: Sequence[object]) -> Iterator[list[Agent]]:
        """The agents of specs or objects, each drawing from its own stream of the match's seed.

        Agents made with one seed would otherwise echo each other's random choices. An agent
        object gets its own generator and name back afterwards.
        """
        streams = np.random.SeedSequence(self.seed).spawn(len(players))
        agents = [
            load_agent(player, self.game, int(stream.generate_state(1)[0] >> 1))
            for player, stream in zip(players, streams, strict=True)
        ]
        with ExitStack() as restoring:
            for player, agent, stream in zip(players, agents, streams, strict=True):
                restoring.callback(vars(agent).update, rng=agent.rng, name=agent.name)
                agent.rng = np.random.default_rng(stream.spawn(1)[0])
                # A spec was made with its seed. A user's object has chance of its own.
                if isinstance(agent, UsersAgent) and not isinstance(player, str):
                    restoring.enter_context(agent.keeping_generator())
                    agent.reseed(int(agent.rng.integers(1 << 31)))
            yield agents

    @property
    def _rotations_at_once(self) -> int:
        game = self.game
        bytes_a_game = 4 * game.observation_size + 8 * game.num_actions + 32 * game.state_size
        return 1 + min(_BATCH_BYTES // bytes_a_game, _MOST_GAMES_AT_ONCE) // game.num_sides

    def _rounds(self) -> Iterator[Round]:
        rotations, at_once = range(self.rotations), self._rotations_at_once
        for first in rotations[::at_once]:
            yield Round(self.game, rotations[first : first + at_once], self.seed, self.max_turns)
