"""What a lone newcomer gains at a table where one agent plays every other side.

With more than two sides, two agents can each hold their own table against the other. No rating
can show that, so a tournament leads with these figures.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from scipy.special import ndtri

from dicefort.envs.core.game import Game
from dicefort.evaluation.intervals import TAIL, Interval
from dicefort.evaluation.scores import even_score, pays_for_winning_alone, score_per_reward

Verdict = Literal["holds", "beaten", "unclear"]


@dataclass(frozen=True)
class Newcomer:
    """How `agent` did as the lone side among copies of another agent.

    `gain` is its reward in a game, less what the other would get in its place. `interval` is the
    95% interval of that.
    """

    agent: str
    gain: float
    interval: Interval


@dataclass(frozen=True)
class AgentsTable:
    """How the other entrants did, each as the lone side among copies of `agent`.

    - `newcomers` has a `Newcomer` for each of them, best first.
    - `best_newcomer` names the best, and `gain` is its gain in reward.
    - `interval` is the 95% interval of the most that any of them gains. It allows for the best
      having been picked.
    - `verdict` is "holds" if every newcomer clearly loses, "beaten" if one clearly gains, and
      otherwise "unclear".
    """

    agent: str
    best_newcomer: str
    gain: float
    interval: Interval
    verdict: Verdict
    newcomers: list[Newcomer]


def agents_tables(game: Game, matches: Sequence[Mapping[str, Any]]) -> list[AgentsTable]:
    """Each agent's table, the hardest first. With two sides nobody is alone, so there are none."""
    if game.num_sides == 2:
        return []
    by_score, even = pays_for_winning_alone(game), even_score(game)
    newcomers: defaultdict[str, list[Newcomer]] = defaultdict(list)
    for match in matches:
        if by_score:
            # An unfinished game may have paid a loser and no winner, so equals can expect a
            # reward below 0. They always expect the even score.
            score = match.get("adjusted_score", match["score"])
            ends = match.get("adjusted_score_interval", match["score_interval"])
            gain, low, high = ((each - even) / score_per_reward(game) for each in (score, *ends))
        else:
            gain = match.get("adjusted_reward", match["mean_reward"])
            low, high = match.get("adjusted_interval", match["interval"])
        newcomers[match["against"]].append(Newcomer(match["agent"], gain, Interval(low, high)))
    tables = [_table(agent, visitors) for agent, visitors in newcomers.items()]
    return sorted(tables, key=lambda table: table.gain)


def unranked_pairs(tables: Sequence[AgentsTable]) -> list[list[str]]:
    """The pairs in which each clearly loses at the other's table, or each clearly gains."""
    verdicts = {
        (newcomer.agent, table.agent): _verdict(newcomer.interval)
        for table in tables
        for newcomer in table.newcomers
    }
    return [
        [a, b]
        for (a, b), verdict in sorted(verdicts.items())
        if a < b and verdict != "unclear" and verdict == verdicts.get((b, a))
    ]


def _table(agent: str, newcomers: list[Newcomer]) -> AgentsTable:
    newcomers = sorted(newcomers, key=lambda each: -each.gain)
    # Among many equals one gains by chance, so the lower ends get Bonferroni's correction.
    widening = float(ndtri(TAIL / len(newcomers)) / ndtri(TAIL))
    low = max(each.gain - widening * (each.gain - each.interval.low) for each in newcomers)
    interval = Interval(max(low, -1.0), max(each.interval.high for each in newcomers))
    best = newcomers[0]
    return AgentsTable(agent, best.agent, best.gain, interval, _verdict(interval), newcomers)


def _verdict(gain: Interval) -> Verdict:
    if gain.high < 0:
        return "holds"
    return "beaten" if gain.low > 0 else "unclear"
