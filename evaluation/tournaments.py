"""`tournament`: every agent against every other, and ratings from the results."""

import functools
import hashlib
import itertools
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from dicefort.agents.external import PREFIX
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.game import Game
from dicefort.evaluation.entrants import Entrant, enter
from dicefort.evaluation.jobs import attach_agent, revision_of, run_jobs
from dicefort.evaluation.luck import LuckMeter, luck_meter
from dicefort.evaluation.matches import Match, Round, Watcher
from dicefort.evaluation.results import Scoreboard
from dicefort.evaluation.standings import Tournament, rate
from dicefort.evaluation.stored_matches import FirstAgents, digest_of_play, probe_for, with_score
from dicefort.support.errors import InputError
from dicefort.support.jobs.runner import Job, Outcome

_MOST_BLOCKS = 200


def tournament(
    agents: Sequence[object] | Mapping[str, object] | str | os.PathLike[str],
    game: Game | str | None = None,
    games: int = 2000,
    seed: int = 0,
    luck: object = False,
    max_turns: int = DEFAULT_MAX_TURNS,
    *,
    checkpoints: int = 10,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Tournament:
    """Play every agent against every other, and return a `Tournament` with their ratings.

    "random" always takes part, and has the rating 0. With more than two sides, each pair plays two
    matches, so that each agent is once alone against copies of the other.

    - `agents` is a list of whatever `load_agent` takes, a dict that names them, or one run folder.
    - `game` is a `Game` or a name. You may leave it out if an agent was made for one.
    - `games` is the number of games in each match. It, `seed`, `max_turns` and `luck` are as in
      `evaluate`, but `luck` is off unless you give True or an agent.
    - `checkpoints` is the most checkpoints that a run folder enters. With 0, it enters its best.
    - `out` is a folder that keeps finished matches, so that they are not played again.
    - `workers` is the number of local processes, by default one for each core. With 0, matches run
      in this process. `scheduler` is the address of a Dask scheduler to use instead.
    - `on_progress(done, total)` is called with the number of matches that are done.

    A match that fails does not stop the rest, and is listed in the result's `failures`.
    """
    game, entrants = enter(agents, game, checkpoints)
    match = Match(game, games, seed, max_turns)
    meter = luck_meter(luck, game)
    attached = {entrant.name: attach_agent(entrant.agent) for entrant in entrants}
    pair_up = itertools.combinations if game.num_sides == 2 else itertools.permutations
    pairs = list(pair_up(sorted(attached), 2))
    shared = {
        "game": game,
        "games": match.games,
        "max_turns": match.max_turns,
        "luck": attach_agent(luck),
    }

    run = functools.partial(run_jobs, workers=workers, scheduler=scheduler)
    first = None if out is None else _first_agents(Path(out), probe_for(match), entrants, run)
    changed = first.changed if first else {}

    def job(names: tuple[str, str], *reasons: str) -> Job:
        players = [attached[name] for name in names]
        own = {"players": players, "names": names, "seed": _seed_of(match.seed, names)}
        revision = [*reasons, *(changed[name] for name in names if name in changed)]
        revision += revision_of((each.agent for each in entrants if each.name in names), [game])
        return Job(" against ".join(names), play_pairing, shared | own, revision=revision)

    done = itertools.count(1)

    def report(outcome: Outcome) -> None:
        if first and not outcome.reused:
            first.save()
        if on_progress:
            on_progress(next(done), len(pairs))

    played = run([job(names) for names in pairs], store=out, on_done=report)
    outcomes = dict(zip(pairs, played, strict=True))
    reused = {names: each.value for names, each in outcomes.items() if each.reused}
    for value in reused.values():
        value["figures"] = with_score(value["figures"], game)
    if scoreless := [names for names, value in reused.items() if not value["figures"]]:
        played = run([job(names, "scored") for names in scoreless], store=out)
        outcomes.update(zip(scoreless, played, strict=True))
    return rate(match, entrants, outcomes, meter.name if meter else None)


def _first_agents(
    out: Path, probe: Match, entrants: Sequence[Entrant], run: Callable[..., list[Outcome]]
) -> FirstAgents:
    """A job's key covers a user's code, but only its play shows a change in its data files."""
    if blocking := next((each for each in (out, *out.parents) if each.is_file()), None):
        raise InputError(f"{blocking} is a file, not a folder; choose another name")
    jobs = [
        Job(name, digest_of_play, {"agent": attach_agent(agent), "probe": probe})
        for name, agent, *_ in entrants
        if not isinstance(agent, str | os.PathLike) or PREFIX in os.fspath(agent)
    ]
    # An agent that has begun to fail has changed too.
    return FirstAgents(out, probe, {each.job.label: each.value or "failed" for each in run(jobs)})


def play_pairing(
    players: list[object],
    names: tuple[str, str],
    game: Game,
    games: int,
    seed: int,
    max_turns: int,
    luck: object,
) -> dict[str, Any]:
    """One match of a tournament, as a job."""
    match = Match(game, games, seed, max_turns)
    # What an agent prints must not end up in the tournament's JSON.
    with redirect_stdout(sys.stderr), match.seating(players) as (agent, against):
        agent.name, against.name = names
        meter = luck_meter(luck, game)
        board, blocks = Scoreboard(meter), _ScoreBlocks(match, meter)
        match.play([agent, against], [watcher for watcher in (meter, board, blocks) if watcher])
    figures = {name: value for name, value in board.figures().items() if name != "luck"}
    return {"figures": figures, "scores": blocks.sums / blocks.sizes, "sizes": blocks.sizes}


def _seed_of(seed: int, names: tuple[str, str]) -> int:
    """Each match has its own dice, as the bootstrap assumes, and keeps them as agents join."""
    return int.from_bytes(hashlib.sha256(json.dumps([seed, names]).encode()).digest()[:6])


class _ScoreBlocks(Watcher):
    """The agent's scores, summed over a bounded number of blocks of rotations."""

    def __init__(self, match: Match, meter: LuckMeter | None) -> None:
        self._meter = meter
        self.sums = np.zeros(min(match.rotations, _MOST_BLOCKS))
        self.sizes = np.zeros(len(self.sums), np.int64)

    def end(self, played: Round) -> None:
        # A score moves half as far as a reward.
        scores = played.by_rotation(
            played.ahead - (self._meter.adjustments / 2 if self._meter else 0)
        )
        blocks = (self.sizes.sum() + np.arange(len(scores))) % len(self.sums)
        np.add.at(self.sums, blocks, scores)
        np.add.at(self.sizes, blocks, 1)
