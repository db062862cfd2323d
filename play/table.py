"""One game in progress among people and agents. The browser and the terminal both drive it."""

from __future__ import annotations

from collections.abc import Sequence

from dicefort.agents.base import Agent
from dicefort.agents.recurrent import RecurrentAgent
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import consult, legal_answer
from dicefort.envs.core.registry import as_game
from dicefort.envs.core.replay import UNKNOWN, Move, Replay
from dicefort.envs.core.state import State
from dicefort.envs.engine.dice import branch_key, seed_key
from dicefort.evaluation.win_chances import Options, best_value_function
from dicefort.play.roster import PERSON, Roster
from dicefort.support.checks import list_of
from dicefort.support.errors import InputError

LONG_GAME_TURNS = 200


class Table:
    """One game in progress among people and agents. `Table.deal` begins a new one.

    Call `reply` while `awaits_agent`, and `play` while `awaits_person`. The attribute `replay`
    records the game, and `replay.state` is where it stands.
    """

    def __init__(
        self,
        replay: Replay,
        roster: Roster | None = None,
        seed: int | None = None,
        seats: Sequence[str] | None = None,
    ) -> None:
        """Carry on the game in `replay`. `seats`, `roster` and `seed` are as in `Table.deal`.

        By default the seats are the replay's players, and a person plays for any that the roster
        does not know.
        """
        self.replay = replay
        self.game = replay.game
        self.roster = roster or Roster()
        if seats is None:
            seats = [self.roster.find(name, self.game) or PERSON for name in replay.players]
        self.seats = tuple(seats)
        self._recorded = list(zip(replay.moves, replay.keys[1:], strict=True))
        self._recorded_players = replay.players
        self._retraced = len(replay.moves)
        """How many of the moves are still those of the record."""
        self._key = seed_key(seed)
        self._agents: dict[str, Agent] = {}
        self._turns = sum(map(_counts_as_turn, replay.moves))
        if not self.is_finished:
            self._warm_up()

    @classmethod
    def deal(
        cls,
        game: Game | str,
        seats: Sequence[str],
        roster: Roster | None = None,
        seed: int | None = None,
    ) -> Table:
        """Return a table with a new game of `game`, a `Game` or a name.

        `seats` says who plays each seat: "person", or one of the levels "random", "easy", "medium",
        "hard", "expert" and "perfect". To seat other agents, list their specs in `roster`, as
        `dicefort.play.roster.Roster(specs)`.

        `seed` fixes each move's dice and the agents' random choices, so undoing changes neither.
        """
        game = as_game(game)
        seats = list_of("seats (one a player)", seats, game.num_players)
        return cls(Replay(game, branch_key(seed_key(seed), 0), seats), roster, seed, seats)

    @property
    def is_finished(self) -> bool:
        """Whether the game is over, or has reached the limit of 1,000 turns."""
        return self.replay.state.is_over or self.replay.truncated

    @property
    def awaits_agent(self) -> bool:
        """Whether an agent is to move, so that `reply` may be called."""
        return not self.is_finished and self._mover != PERSON

    @property
    def awaits_person(self) -> bool:
        """Whether a person is to move, so that `play` may be called."""
        return not self.is_finished and self._mover == PERSON

    @property
    def has_stalled(self) -> bool:
        """Whether the game has gone on so long that it may never end."""
        is_long = self._turns >= LONG_GAME_TURNS or self.replay.truncated
        return is_long and not self.replay.state.is_over

    @property
    def can_undo(self) -> bool:
        """Whether a person has made a move that `undo` can take back."""
        return any(self.seats[move.seat] == PERSON for move in self.replay.moves)

    @property
    def absent(self) -> dict[int, str]:
        """A dict from each seat that a person is about to take over to its earlier player."""
        named = enumerate(() if self.is_finished else self.replay.players)
        return {
            seat: name
            for seat, name in named
            if self.seats[seat] == PERSON and name not in (PERSON, UNKNOWN)
        }

    def play(self, action: int) -> Move:
        """Play `action` for the person who is to move, and return the `Move`."""
        if not self.awaits_person:
            raise InputError("the game is over" if self.is_finished else "an agent is to move")
        return self._advance(action)

    def reply(self) -> Move:
        """Let the agent whose turn it is make one move, and return the `Move`."""
        if not self.awaits_agent:
            raise InputError("the game is over" if self.is_finished else "a person is to move")
        if recorded := self._next_recorded:
            return self._advance(recorded[0].action)
        agent = self._agent(self._mover)
        agent.reseed(branch_key(branch_key(self._key, -1), len(self.replay.moves)))
        return self._advance(_choice(agent, self.replay.state))

    def undo(self) -> None:
        """Take back the last move that a person made, and the replies to it."""
        if not self.can_undo:
            raise InputError("no person has moved yet, so there is nothing to undo")
        moves = self.replay.moves
        last = max(index for index, move in enumerate(moves) if self.seats[move.seat] == PERSON)
        self._turns -= sum(map(_counts_as_turn, moves[last:]))
        self.replay.rewind(last)
        self._retraced = min(self._retraced, last)
        self._credit()

    def hint(self) -> Options:
        """Return the mover's `Options`: the legal actions, best first, and what each is worth."""
        if self.is_finished:
            raise InputError("the game is over")
        return best_value_function(self.game).options(self.replay.state)

    @property
    def _mover(self) -> str:
        return self.seats[self.replay.state.to_move or 0]

    @property
    def _next_recorded(self) -> tuple[Move, int] | None:
        """What came next in the replay that was loaded, unless play has left its line."""
        is_on_line = len(self.replay.moves) == self._retraced < len(self._recorded)
        return self._recorded[self._retraced] if is_on_line else None

    def _credit(self) -> None:
        """A seat is credited to whoever holds it, from their first move that is not on record."""
        moved = {move.seat for move in self.replay.moves[self._retraced :]}
        self.replay.players = tuple(
            self.seats[seat] if seat in moved else name
            for seat, name in enumerate(self._recorded_players)
        )

    def _advance(self, action: int) -> Move:
        if (recorded := self._next_recorded) and recorded[0].action == action:
            move = self.replay.play(action, recorded[0].dice, recorded[1])
            self._retraced += 1
        else:
            move = self.replay.play(action, branch_key(self._key, len(self.replay.moves) + 1))
        self._credit()
        self._turns += _counts_as_turn(move)
        self.replay.truncated = self._turns >= DEFAULT_MAX_TURNS and not move.after.is_over
        return move

    def _agent(self, name: str) -> Agent:
        if name not in self._agents:
            seed = branch_key(self._key, -2 - len(self._agents))
            self._agents[name] = check_seatable(self.roster.agent(name, self.game, seed))
        return self._agents[name]

    def _warm_up(self) -> None:
        """Load kernels, tables and weights now, so that no move has to wait for them."""
        state = self.replay.state
        for _ in range(self.game.num_players + 1):  # Past any placing, into ordinary play.
            later = state.advance(state.legal_actions()[0], 0).state
            state = state if later.is_over else later
        for name in dict.fromkeys(self.seats):
            if name != PERSON:
                _choice(self._agent(name), state)


def check_seatable(agent: Agent) -> Agent:
    if isinstance(agent, RecurrentAgent):
        raise InputError(
            f"agent {agent.name!r} has memory, which the table cannot undo or save, "
            "so it cannot take a seat, though it can play matches"
        )
    return agent


def _choice(agent: Agent, state: State) -> int:
    """A user's class may have its own `choose`, which must not see what is hidden."""
    game = state.game
    seen = State(game, game.hide(state.array[None].copy())[0])
    answer = consult(agent.name, agent.choose, seen)
    return int(legal_answer(agent.name, game, state.array[None], [answer])[0])


def _counts_as_turn(move: Move) -> int:
    game = move.before.game
    return game.kernels.play(game.config, move.before.array.copy(), move.action, 0)
