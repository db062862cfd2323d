"""How games go on a Fortify board: their length, how many never end, and who wins them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dicefort.envs.core.opponents import Opponent, name_of
from dicefort.envs.fortify.game import Fortify
from dicefort.support.checks import whole_number

MAX_SURVEY_GAMES = 1_000_000
_RARELY_ENDS = 0.25
_OBSERVED_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Survey:
    """Games in which one agent plays every seat. A truncated game counts as `max_turns` long."""

    agent: str
    games: int
    max_turns: int
    median_turns: float
    mean_turns: float
    truncation_rate: float
    win_shares: tuple[float, ...] | None
    """Each side's share of the finished games, in order of play; None if none finished."""

    @property
    def warning(self) -> str | None:
        if self.truncation_rate < _RARELY_ENDS:
            return None
        how = "rarely end" if self.truncation_rate > 0.5 else "often do not end"
        return (
            f"{self.agent} games on this board {how}: {self.truncation_rate:.0%} reach the limit "
            f"of {self.max_turns:,} turns. Games end sooner with more dead ends, and with "
            "the board's loops all in one place."
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def play_survey(game: Fortify, player: Opponent, games: int, seed: int, max_turns: int) -> Survey:
    games = whole_number("the number of games", games, 1, MAX_SURVEY_GAMES)
    turns: list[int] = []
    winners: list[int] = []
    at_once = max(_OBSERVED_AT_ONCE // game.observation_size, 1)
    for start in range(0, games, at_once):
        streams = np.arange(start, min(start + at_once, games))
        batch = game.batch(len(streams), seed, max_turns=max_turns, streams=streams, restart=False)
        for _ in range(game.num_players):
            first_movers = batch.to_move.copy()  # The last to place moves first.
            batch.step(player.act(batch, np.arange(len(batch))))
        while len(rows := np.flatnonzero(batch.to_move >= 0)):
            batch.step(player.act(batch, rows), rows)
        returns = game.returns(batch.final_states)
        places = (returns.argmax(axis=1) - first_movers) % game.num_sides
        winners += places[returns.max(axis=1) > 0].tolist()
        turns += batch.turns.tolist()
    return Survey(
        agent=name_of(player),
        games=games,
        max_turns=max_turns,
        median_turns=float(np.median(turns)),
        mean_turns=float(np.mean(turns)),
        truncation_rate=(games - len(winners)) / games,
        win_shares=_shares(winners, game.num_sides),
    )


def _shares(winners: Sequence[int], sides: int) -> tuple[float, ...] | None:
    return tuple(winners.count(side) / len(winners) for side in range(sides)) if winners else None
