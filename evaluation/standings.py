"""What a tournament showed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dicefort.evaluation.entrants import ANCHOR, Entrant
from dicefort.evaluation.intervals import Interval
from dicefort.evaluation.matches import Match
from dicefort.evaluation.newcomers import AgentsTable, agents_tables, unranked_pairs
from dicefort.evaluation.ratings import Meeting, bradley_terry
from dicefort.evaluation.results import json_fields
from dicefort.evaluation.scores import even_score
from dicefort.support.jobs.runner import Outcome

FORMAT_VERSION = 2
"""In version 1, a rating's `score` was the mean of its row of `pairwise`."""

_Results = Mapping[tuple[str, str], dict[str, Any]]


@dataclass(frozen=True)
class Rating:
    """How the agent named `agent` did in a tournament, over all its `games`.

    - `rating` is in Elo points above "random", and `interval` is its 95% interval.
    - `score` is its share of the wins. `won`, `unfinished` and `lost` are shares of its games. Each
      is a mean over its opponents. With more than two sides, they count only the matches in which
      it was the lone side.
    - For a checkpoint, `run` names its run, and `steps` is how long it had trained.
    """

    agent: str
    score: float
    won: float
    unfinished: float
    lost: float
    rating: float
    interval: Interval
    games: int
    run: str | None = None
    steps: int | None = None


@dataclass(frozen=True)
class Failure:
    """A match of `agent` against `against` that could not be finished, and its `error`."""

    agent: str
    against: str
    error: str

    def __str__(self) -> str:
        return f"{self.agent} against {self.against} failed: {self.error}"


@dataclass(frozen=True)
class Tournament:
    """The result of `tournament`.

    - `ratings` has a `Rating` for each agent, strongest first. They are relative to the agent named
      `anchor`. `unrated` names those that no chain of finished matches links to it.
    - `scores[a][b]` is the score of `a` as one side, with `b` on all the others. `even_score` is
      what equal agents get.
    - `pairwise[a][b]` is how often `a` finished ahead of `b`, with a tie as half.
    - With more than two sides, `tables` has an `AgentsTable` for each agent, hardest first. It says
      what a lone newcomer gains against copies of that agent. `unranked` lists the pairs that no
      rating can order, since each loses at the other's table, or each gains.
    - `matches` has a dict for each match, with "agent", "against" and an `Evaluation`'s figures.
      `reused` counts those that an earlier run had finished, and `failures` lists any that failed.
    - `game`, `options`, `seed`, `max_turns` and `games_per_match` say what was played. `luck` names
      what measured luck, or is None.
    """

    game: str
    options: dict[str, Any] = field(repr=False)
    seed: int
    max_turns: int
    games_per_match: int
    anchor: str
    luck: str | None
    tables: list[AgentsTable]
    ratings: list[Rating]
    unrated: list[str]
    scores: dict[str, dict[str, float]]
    even_score: float
    pairwise: dict[str, dict[str, float]]
    matches: list[dict[str, Any]] = field(repr=False)
    reused: int
    failures: list[Failure]
    unranked: list[list[str]]

    def to_json(self) -> dict[str, Any]:
        """Return the result as the dict of JSON values that `dicefort tournament --json` prints."""
        return {"format_version": FORMAT_VERSION, **asdict(self, dict_factory=json_fields)}


def rate(
    match: Match,
    entrants: Sequence[Entrant],
    outcomes: Mapping[tuple[str, str], Outcome],
    luck: str | None,
) -> Tournament:
    """The standings, from each pairing's outcome. `match` holds the terms that they shared."""
    names = [entrant.name for entrant in entrants]
    results = {pair: each.value for pair, each in outcomes.items() if each.error is None}
    meetings = [
        Meeting(names.index(a), names.index(b), np.array(each["scores"]), np.array(each["sizes"]))
        for (a, b), each in results.items()
    ]
    strengths = bradley_terry(len(names), meetings, names.index(ANCHOR), match.seed)
    sides = _by_side(match, results)
    ratings = [
        Rating(
            name,
            *_Side(*np.mean(list(sides[name].values()), axis=0).tolist()),
            *strength,
            games=match.games * sum(name in pair for pair in results),
            run=run,
            steps=steps,
        )
        for (name, _, run, steps), strength in zip(entrants, strengths, strict=True)
        if strength and name in sides
    ]
    rated = {rating.agent for rating in ratings}
    matches = [{"agent": a, "against": b, **each["figures"]} for (a, b), each in results.items()]
    tables = agents_tables(match.game, matches)
    return Tournament(
        game=match.game.name,
        options=dict(match.game.options),
        seed=match.seed,
        max_turns=match.max_turns,
        games_per_match=match.games,
        anchor=ANCHOR,
        luck=luck,
        tables=tables,
        ratings=sorted(ratings, key=lambda rating: -rating.rating),
        unrated=[name for name in names if name not in rated],
        scores={a: {b: side.score for b, side in row.items()} for a, row in sides.items()},
        even_score=even_score(match.game),
        pairwise=_pairwise(names, meetings),
        matches=matches,
        reused=sum(outcome.reused for outcome in outcomes.values()),
        failures=[Failure(*pair, each.error) for pair, each in outcomes.items() if each.error],
        unranked=unranked_pairs(tables),
    )


class _Side(NamedTuple):
    score: float
    won: float
    unfinished: float
    lost: float


def _by_side(match: Match, results: _Results) -> dict[str, dict[str, _Side]]:
    """How each agent did as one side against each other agent."""
    sides: defaultdict[str, dict[str, _Side]] = defaultdict(dict)
    for (agent, against), result in results.items():
        figures = result["figures"]
        score = figures.get("adjusted_score", figures["score"])
        won, unfinished, lost = figures["won"], figures["unfinished"], figures["lost"]
        sides[agent][against] = _Side(score, won, unfinished, lost)
        if match.game.num_sides == 2:
            sides[against][agent] = _Side(1 - score, lost, unfinished, won)
    return dict(sides)


def _pairwise(names: Sequence[str], meetings: Sequence[Meeting]) -> dict[str, dict[str, float]]:
    scores: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for first, second, means, sizes in meetings:
        score = float(np.clip(np.average(means, weights=sizes), 0, 1))
        scores[names[first]][names[second]].append(score)
        scores[names[second]][names[first]].append(1 - score)
    return {
        agent: {against: float(np.mean(each)) for against, each in row.items()}
        for agent, row in scores.items()
    }
