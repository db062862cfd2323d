"""How games go on a Fortify board: their length, how many never end, and who wins them."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from dicefort.envs.core.opponents import Opponent
from dicefort.envs.engine.bits import words_for
from dicefort.envs.engine.rules import FACES
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import COUNTERS
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.progress import Report, silently

MAX_SURVEY_GAMES = 1_000_000
STALLED = -1
_RARELY_ENDS = 0.25
_OBSERVED_AT_ONCE = 1 << 22
_LAST_TURNS = 120


class Share(NamedTuple):
    """A share of some games: `mean`, from 0 to 1, with its 95% interval from `low` to `high`."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, count: float, games: int, tail: float = 0.025) -> "Share":
        """Return the share that `count` is of `games`, with its Clopper-Pearson interval.

        `tail` is the chance that the truth lies beyond each end.
        """
        from scipy.special import betaincinv

        low = betaincinv(count, games - count + 1, tail) if count > 0 else 0
        high = betaincinv(count + 1, games - count, 1 - tail) if count < games else 1
        return cls(float(count / max(games, 1)), float(low), float(high))

    def __str__(self) -> str:
        mean = f"{self.mean:.0%}"
        if 0 < self.mean < 1:  # Rounding must not turn a few games into none.
            mean = {"0%": "<1%", "100%": ">99%"}.get(mean, mean)
        return f"{mean} ({math.floor(100 * self.low)}-{math.ceil(100 * self.high)})"


@dataclass(frozen=True)
class Survey:
    """How `games` games went on a board, with the agent named `agent` in every seat.

    - `truncation_rate` is the share of games that stalled: they reached `max_turns` turns.
    - `median_turns` and `mean_turns` are their length. A stalled game counts as `max_turns` long.
    - `win_shares` has each side's share of the finished games, in order of play. It is None if none
      finished.
    - `advice` names the rule that would make games end, unless they have it already.
    """

    agent: str
    games: int
    max_turns: int
    median_turns: float
    mean_turns: float
    truncation_rate: float
    win_shares: tuple[float, ...] | None
    advice: str | None = None

    @property
    def finished(self) -> int:
        """The number of games that ended within the turn limit."""
        return round(self.games * (1 - self.truncation_rate))

    @property
    def stalls(self) -> Share:
        """`truncation_rate` as a `Share`, which has its interval."""
        return Share.of(self.games - self.finished, self.games)

    @property
    def wins(self) -> list[Share]:
        """`win_shares` as a list of `Share`s, which have their intervals."""
        return [Share.of(round(s * self.finished), self.finished) for s in self.win_shares or ()]

    @property
    def warning(self) -> str | None:
        """A warning with a remedy if a quarter or more of the games stalled, or else None."""
        if self.truncation_rate < _RARELY_ENDS:
            return None
        how = "rarely end" if self.truncation_rate > 0.5 else "often do not end"
        remedy = "Allow more turns."
        if self.advice:
            remedy = f"{self.advice} Or else `dicefort boards improve` finds lines to cut."
        return (
            f"{self.agent} games on this board {how}: {self.truncation_rate:.0%} reach the limit "
            f"of {self.max_turns:,} turns. {remedy}"
        )

    def to_json(self) -> dict[str, Any]:
        """Return the survey and its intervals as a dict of JSON values."""
        return asdict(self) | {
            "advice": self.warning and self.advice,
            "finished": self.finished,
            "truncation_interval": self.stalls[1:],
            "win_intervals": [share[1:] for share in self.wins] or None,
        }


class Games(NamedTuple):
    """What happened in each of some games."""

    turns: Ints
    winners: Ints
    """The winning side's place in the order of play, or STALLED."""
    scores: Doubles
    """The first placer's share of the win. Sides that are left in a stalled game share it."""
    stays: Ints
    """For each stalled game, each of its last turns and each seat: its node; negative if none."""

    def survey(self, game: Fortify, player: Opponent, max_turns: int) -> Survey:
        wins = np.bincount(self.winners[self.winners != STALLED], minlength=game.num_sides)
        return Survey(
            agent=player.name,
            games=len(self.turns),
            max_turns=max_turns,
            median_turns=float(np.median(self.turns)),
            mean_turns=float(np.mean(self.turns)),
            truncation_rate=float(np.mean(self.winners == STALLED)),
            win_shares=tuple((wins / wins.sum()).tolist()) if wins.any() else None,
            advice=game.hooks.words.stall_advice(game, max_turns),
        )


def play_games(
    game: Fortify,
    player: Opponent,
    streams: range,
    seed: int,
    max_turns: int,
    starts: Ints | None = None,
    report: Report = silently,
) -> Games:
    """A game on each stream of dice. `starts` has the node on which each game's first places."""
    at_once = max(_OBSERVED_AT_ONCE // game.observation_size, 1)
    parts: list[Games] = []
    for done in range(0, len(streams), at_once):
        part = np.array(streams[done : done + at_once])
        batch = game.batch(len(part), seed, max_turns=max_turns, streams=part, restart=False)
        everyone, first_placers = np.arange(len(part)), batch.to_move.copy()
        if starts is not None:
            batch.step(starts[done : done + at_once])
        for _ in range(game.num_players - (starts is not None)):
            first_movers = batch.to_move.copy()  # The last to place moves first.
            batch.step(player.act(batch, everyone))
        # Only the first batch's stays are kept, which bounds the memory.
        watched = 0 if done else min(_LAST_TURNS, max_turns)
        stays, turn = np.zeros((len(part), watched, game.num_players), np.int16), 0
        while len(rows := np.flatnonzero(batch.to_move >= 0)):
            batch.step(player.act(batch, rows), rows)
            if (turns_left := max_turns - (turn := turn + 1)) < watched:
                stays[:, turns_left] = batch.states[:, COUNTERS : COUNTERS + game.num_players]
            report((done + len(part) - len(rows) * turns_left / max_turns) / len(streams))
        returns = game.returns(batch.final_states)
        is_won, is_left = returns.max(axis=1) > 0, returns >= 0
        winners = np.where(
            is_won, (returns.argmax(axis=1) - first_movers) % game.num_sides, STALLED
        )
        scores = is_left[everyone, first_placers] / is_left[:, : game.num_sides].sum(axis=1)
        parts.append(Games(batch.turns, winners, scores, stays[~is_won]))
    *columns, kept = zip(*parts, strict=True)
    return Games._make([*map(np.concatenate, columns), kept[0]])


def seconds_per_turn(game: Fortify) -> float:
    """Roughly what a `heuristic` move costs. Work is bounded by this, so that seeds repeat.

    It walks from each node in reach to each node in reach, for each player.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    board, size = game.board, len(game.board.nodes)
    ends = np.array([[board.index(name) for name in edge] for edge in board.edges], np.int32)
    lines = coo_array((np.ones(len(ends)), ends.T), (size, size))
    in_reach = np.isfinite(dijkstra(lines, directed=False, limit=FACES)).sum() / size
    step = 2e-9 if words_for(size) == 1 else 6e-9 * words_for(size)
    return float(2e-6 + step * game.num_players * in_reach**2)
