"""What it takes to trust a tournament's stored matches: old formats, and agents that changed."""

import hashlib
import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from dicefort.envs.core.game import Game
from dicefort.evaluation.matches import Match, Round, Step, Watcher
from dicefort.evaluation.scores import score_of_reward, score_per_reward
from dicefort.support.checks import check_format_version
from dicefort.support.files import write_atomically

FORMAT_VERSION = 1
_RECORD = ".first-agents"
_PROBE_GAMES, _PROBE_TURNS = 64, 100


def with_score(figures: dict[str, Any], game: Game) -> dict[str, Any] | None:
    """A match's figures with the score, which 0.1 and 0.2 left out; None if they do not give it."""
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


def digest_of_play(agent: object, game: Game) -> str | None:
    """A job that sums up an agent's moves in a few games; None if no seed makes them repeat."""
    digests = set()
    for _ in range(2):
        match, moves = Match(game, _PROBE_GAMES, 0, _PROBE_TURNS), _Moves()
        with redirect_stdout(sys.stderr), match.seating([agent, "random"]) as (player, opponent):
            match.play(player, opponent, [moves])
        digests.add(moves.digest.hexdigest())
    return digests.pop() if len(digests) == 1 else None


class _Moves(Watcher):
    def __init__(self) -> None:
        self.digest = hashlib.sha256()

    def follow(self, played: Round, step: Step) -> None:
        self.digest.update(step.actions.tobytes())


class FirstAgents:
    """A folder's record of how each agent played when a match of its was first stored there."""

    def __init__(self, folder: Path, game: Game, digests: Mapping[str, str]) -> None:
        self._path, self._games = folder / _RECORD, dict[str, dict[str, str]]()
        with suppress(FileNotFoundError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            record = json.loads(self._path.read_bytes())
            check_format_version(str(self._path), record["format_version"], FORMAT_VERSION)
            self._games = record["games"]
        first = self._games.setdefault(hashlib.sha256(game.identity.encode()).hexdigest(), {})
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
