"""Reusing a tournament's stored matches: reading 0.2's, and noticing agents that changed."""

import hashlib
import json
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.evaluation.matches import Match, Round, Step, Watcher
from dicefort.evaluation.scores import score_of_reward, score_per_reward
from dicefort.support.checks import check_format_version
from dicefort.support.files import write_atomically

FORMAT_VERSION = 1
_RECORD = ".first-agents"
_PROBE_GAMES, _PROBE_TURNS = 64, 100


def with_score(figures: dict[str, Any], game: Game) -> dict[str, Any] | None:
    """A match's figures with the score, which 0.2 left out; None if they do not give it."""
    if "score" in figures:
        return figures
    won, unfinished = figures["win_rate"], figures["truncated"] / figures["games"]
    score = score_of_reward(game, figures["mean_reward"])
    slope = score_per_reward(game)
    if score is not None:
        offset = score - slope * figures["mean_reward"]
        added = {"score": score, "score_interval": _mapped(figures["interval"], slope, offset)}
        if "adjusted_reward" in figures:
            added["adjusted_score"] = offset + slope * figures["adjusted_reward"]
            added["adjusted_score_interval"] = _mapped(figures["adjusted_interval"], slope, offset)
    elif unfinished or ("adjusted_reward" in figures and "adjusted_win_rate" not in figures):
        return None
    else:
        added = {"score": won, "score_interval": figures["win_interval"]}
        if "adjusted_win_rate" in figures:
            added["adjusted_score"] = figures["adjusted_win_rate"]
            added["adjusted_score_interval"] = figures["adjusted_win_interval"]
    shares = {"won": won, "unfinished": unfinished, "lost": max(1 - won - unfinished, 0)}
    return added | shares | figures


def _mapped(interval: list[float], slope: float, offset: float) -> list[float]:
    return [min(max(offset + slope * end, 0), 1) for end in interval]


def probe_for(match: Match) -> Match:
    """The games that show how an agent plays. They are never more or longer than a match's."""
    return Match(match.game, min(match.games, _PROBE_GAMES), 0, min(match.max_turns, _PROBE_TURNS))


def digest_of_play(agent: object, probe: Match) -> str:
    """A job that sums up an agent's moves, if seeds make them repeat."""
    digests = set()
    for _ in range(2):
        moves = _Moves()
        with (
            redirect_stdout(sys.stderr),
            probe.seating([agent, "random"]) as players,
            _global_generators_seeded(),
        ):
            probe.play(players, [moves])
        digests.add(moves.digest.hexdigest())
    return digests.pop() if len(digests) == 1 else "unrepeatable"


@contextmanager
def _global_generators_seeded() -> Iterator[None]:
    """Many agents sample from these. The job may be in the caller's process, so they go back."""
    with ExitStack() as restoring:
        restoring.callback(random.setstate, random.getstate())
        restoring.callback(np.random.set_state, np.random.get_state())
        random.seed(0)
        np.random.seed(0)
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(0)
        yield


class _Moves(Watcher):
    def __init__(self) -> None:
        self.digest = hashlib.sha256()

    def follow(self, played: Round, step: Step) -> None:
        self.digest.update(step.actions.tobytes())


class FirstAgents:
    """A folder's record of how each agent played when a match of its was first stored there."""

    def __init__(self, folder: Path, probe: Match, digests: Mapping[str, str]) -> None:
        self._path, self._games = folder / _RECORD, dict[str, dict[str, str]]()
        with suppress(FileNotFoundError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            record = json.loads(self._path.read_bytes())
            check_format_version(str(self._path), record["format_version"], FORMAT_VERSION)
            self._games = record["games"]
        terms = f"{probe.game.identity} {probe.games} {probe.max_turns}"
        first = self._games.setdefault(hashlib.sha256(terms.encode()).hexdigest(), {})
        self._is_saved = digests.keys() <= first.keys()
        self.changed = {
            name: digest
            for name, digest in digests.items()
            if digest != first.setdefault(name, digest)
        }

    def save(self) -> None:
        if not self._is_saved:
            record = {"format_version": FORMAT_VERSION, "games": self._games}
            write_atomically(self._path, json.dumps(record))
            self._is_saved = True
