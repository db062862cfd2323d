"""Searching for the fewest lines to cut, so that games end and the seats are fair.

Games stall when there is room for a loop each. So the search starts from boards that keep the loops
of one district alone, then puts lines back and exchanges them, judging each board by playing on it.
"""

import functools
import itertools
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import networkx
import numpy as np

from dicefort.envs.core.opponents import Opponent
from dicefort.envs.fortify.boards import Board, layout
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.surveys import (
    MAX_SURVEY_GAMES,
    STALLED,
    Share,
    Survey,
    play_games,
    seconds_per_turn,
)
from dicefort.support.arrays import Ints
from dicefort.support.progress import Report

MOST_STALLS = 0.1
SECONDS = 90
"""The search's usual budget, as `seconds_per_turn` counts it."""

Line = tuple[str, str]
Cuts = frozenset[Line]

# A board plays on to the next number of games only while it may be good enough.
_STAGES = (16, 64, 256, 768)
_TAIL = 0.1
_HOPELESS = 0.1  # A fault so large that its exact size does not matter.
# The search aims inside the limits, so that its choice also meets them on new dice.
_STALL_MARGIN = 0.04
_SHARE_MARGIN = 0.015
_STALL_WEIGHT = 3
_MOST_DISTRICTS = 16
_CLIMBS = 5
_SECONDS_PER_STEP = 6e-5  # Of a batch, however few its games.


def fair_shares(sides: int) -> tuple[float, float]:
    """The least and the most of the finished games that a side should win."""
    return (0.4, 0.6) if sides == 2 else (0.6 / sides, 1.6 / sides)


def faults_of(survey: Survey) -> list[str]:
    faults = [f"{survey.stalls} of games stall"] * (survey.truncation_rate >= MOST_STALLS)
    for place, wins in enumerate(survey.wins, 1):
        least, most = fair_shares(len(survey.wins))
        if wins.high < least or wins.low > most:
            faults.append(f"mover {place} wins {wins}, outside {least:.0%} to {most:.0%}")
    return faults


def severity(survey: Survey) -> float:
    least, most = fair_shares(max(len(survey.wins), 2))
    unfairness = sum(max(least - wins.high, wins.low - most, 0) for wins in survey.wins)
    return _STALL_WEIGHT * max(survey.stalls.low - MOST_STALLS, 0) + unfairness


def without(board: Board, cuts: Collection[Line]) -> Board:
    """The nodes stay where they were drawn."""
    lines = [line for line in board.edges if line not in cuts]
    places = zip(board.nodes, board.coordinates or layout(board), strict=True)
    return Board.build(lines, (), board.name, dict(places))


class Playtest(NamedTuple):
    """A variant in which a board must play well, and the agent that plays its every seat."""

    game: Fortify
    player_for: Callable[[Fortify], Opponent]
    cost: float
    """Of one of the agent's moves, in moves of `heuristic`."""

    def on(self, board: Board) -> Fortify:
        game = self.game
        return Fortify(game.num_players, game.teams, board, sudden_death=game.sudden_death)


class _Rank(NamedTuple):
    """Lower is better."""

    fault: float
    cuts: int


class CutSearch:
    def __init__(
        self,
        playtests: Sequence[Playtest],
        keep: Collection[Line],
        seed: int,
        max_turns: int,
        seconds: float,
        report: Report,
    ) -> None:
        """The `playtests` are all on one board. One that fails spares those after it."""
        self.playtests, self.board, self.keep = playtests, playtests[0].game.board, keep
        self.seed, self.max_turns = seed, max_turns
        self.seconds, self.spent, self.report = seconds, 0.0, report
        self.graph = networkx.Graph(self.board.edges)
        self.rng = random.Random(seed)
        self._tally = functools.cache(self._play)

    def run(self, earlier: Collection[Line] = ()) -> list[Line]:
        """The best cuts found, which may be none. Any `earlier` ones are the first start."""
        centres = self.rng.sample(self.board.nodes, min(_MOST_DISTRICTS, len(self.board.nodes)))
        centres[0] = max(self.board.nodes, key=self.graph.degree)
        starts = dict(self._widest_district(c) for c in centres if self._has_time(0.25))
        ranks = self._climb(frozenset(earlier), until=0.7) if earlier else {}
        for start in sorted(starts, key=starts.__getitem__)[:_CLIMBS]:
            if not ranks or self._has_time(0.85):
                ranks |= self._climb(start, until=0.85 if ranks else 0.6)
        # The best of many was partly lucky, so it plays more games, until the best has done so.
        sure: dict[Cuts, float] = {}
        while (best := min(ranks, key=ranks.__getitem__)) not in sure and self._has_time(1.2):
            ranks[best] = self._rank(best, min(sure.values(), default=_HOPELESS), len(_STAGES))
            sure[best] = ranks[best].fault
        return [line for line in self.board.edges if line in best]

    def _widest_district(self, centre: str) -> tuple[Cuts, _Rank]:
        """Keep the loops nearest the centre, as many as let games end."""
        inside = {centre: 0}
        lines_in = dict.fromkeys(self.graph[centre], 1)
        while lines_in:
            # The node with the most lines into the district joins it; between equals, the nearest.
            inside[node := max(lines_in, key=lines_in.__getitem__)] = len(inside)
            del lines_in[node]
            lines_in |= {
                near: lines_in.get(near, 0) + 1 for near in self.graph[node] if near not in inside
            }
        parts, spare = networkx.utils.UnionFind(), []
        outwards = sorted(self.board.edges, key=lambda line: sorted(inside[n] for n in line)[::-1])
        for line in (*self.keep, *outwards):
            if parts[line[0]] == parts[line[1]] and line not in self.keep:
                spare.append(line)
            parts.union(*line)
        # Boards with few loops are quick to try, so the count is doubled before it is bisected.
        ends, stalls = -1, len(spare) + 1
        tried: dict[Cuts, _Rank] = {}
        while stalls - ends > 1 and (not tried or self._has_time(0.5)):
            kept = min(2 * max(ends, 0) + 4, (ends + stalls) // 2)
            cuts = frozenset(spare[kept:])
            tried[cuts] = self._rank(cuts, 0, 2, weighs_seats=False)
            ends, stalls = (ends, kept) if tried[cuts].fault else (kept, stalls)
        # Fewer loops may also be worse: on a large tree, there is room for everybody.
        return min(tried.items(), key=lambda each: each[1])

    def _climb(self, cuts: Cuts, until: float) -> dict[Cuts, _Rank]:
        """Take any change that is no worse, until a few rounds gain nothing. Gives the trail."""
        trail, idle = {cuts: self._rank(cuts, _HOPELESS)}, 0
        while (idle := idle + 1) <= 3:
            for change in self._changes(cuts, may_cut=trail[cuts].fault > 0):
                tried, bar = cuts ^ change, trail[cuts]
                if not self._has_time(until):
                    return trail
                is_connected = networkx.is_connected(
                    networkx.restricted_view(self.graph, [], tried)
                )
                if is_connected and len(tried) <= len(cuts) + bool(bar.fault):
                    rank = self._rank(tried, bar.fault)
                    if rank <= bar:
                        cuts, trail[tried], idle = tried, rank, idle * (rank == bar)
        return trail

    def _changes(self, cuts: Cuts, may_cut: bool) -> Iterator[Cuts]:
        """Put each line back; then exchange each for one of its loop; or, if need be, cut more."""
        lines = self.rng.sample(sorted(cuts), len(cuts))
        yield from (frozenset([line]) for line in lines)
        rest = networkx.restricted_view(self.graph, [], cuts)
        for line in lines:
            path = set(networkx.shortest_path(rest, *line))
            loop = [each for each in self._cuttable(cuts) if path.issuperset(each)]
            yield from (frozenset([line, other]) for other in self.rng.sample(loop, bool(loop)))
        if may_cut:
            others = self._cuttable(cuts)
            yield from (frozenset([line]) for line in self.rng.sample(others, len(others)))

    def _cuttable(self, cuts: Cuts) -> list[Line]:
        return [line for line in self.board.edges if line not in cuts and line not in self.keep]

    def _rank(self, cuts: Cuts, bar: float, stages: int = 3, weighs_seats: bool = True) -> _Rank:
        """The fault is how far the board misses the aims. Play stops once that is over `bar`."""
        least, likely = [0.0] * len(self.playtests), [0.0] * len(self.playtests)
        for stage, index in itertools.product(range(stages), range(len(self.playtests))):
            stalls, *wins = np.sum([self._tally(cuts, index, s) for s in range(stage + 1)], 0)
            aims = [(Share.of(stalls, _STAGES[stage], _TAIL), 0.0, MOST_STALLS - _STALL_MARGIN)]
            if weighs_seats and stalls < _STAGES[stage] / 2:
                low, high = fair_shares(len(wins))
                fair = low + _SHARE_MARGIN, high - _SHARE_MARGIN
                aims += [(Share.of(won, sum(wins), _TAIL), *fair) for won in wins]
            # Games that never end are worse than unfair ones.
            weights = np.array([_STALL_WEIGHT] + [1] * (len(aims) - 1))
            least[index] = weights @ [max(a - s.high, s.low - b, 0) for s, a, b in aims]
            likely[index] = weights @ [max(a - s.mean, s.mean - b, 0) for s, a, b in aims]
            if sum(least) > bar or (stage and not self._has_time(1.2)):
                # A playtest that has not played is taken to be like the others.
                played = len(likely) if stage else index + 1
                return _Rank(float(sum(likely) * len(likely) / played), len(cuts))
        return _Rank(float(sum(likely)), len(cuts))

    def _play(self, cuts: Cuts, index: int, stage: int) -> Ints:
        """The stalls in one stage's games, then each side's wins."""
        playtest = self.playtests[index]
        game = playtest.on(without(self.board, cuts))
        # A survey's dice are other streams.
        streams = range(*(MAX_SURVEY_GAMES + n for n in (0, *_STAGES)[stage : stage + 2]))
        played = play_games(game, playtest.player_for(game), streams, self.seed, self.max_turns)
        self.spent += playtest.cost * played.turns.sum() * seconds_per_turn(game)
        self.spent += playtest.cost * played.turns.max() * _SECONDS_PER_STEP
        self.report(min(self.spent / self.seconds, 1))
        return np.bincount(played.winners - STALLED, minlength=game.num_sides + 1)

    def _has_time(self, share: float) -> bool:
        return self.spent < share * self.seconds
