"""What a match showed, and the running sums that lead to it."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from dicefort.evaluation.intervals import FEW_SAMPLES, Interval, Tally
from dicefort.evaluation.luck import LuckMeter
from dicefort.evaluation.matches import Round, Watcher
from dicefort.evaluation.regret import Regret
from dicefort.evaluation.scores import score_per_reward

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`, from the agent's side. Each interval is 95%, as (low, high).

    - `score` is the share of games won, where the sides that are left in an unfinished game share
      it equally. `score_interval` is its interval, and `even_score` is what equal agents get.
    - `won`, `unfinished` and `lost` are shares of the games, and sum to 1. `win_rate` is the same
      as `won`, and has `win_interval`.
    - `mean_reward` is the reward in a game for each player on the agent's side, and has `interval`.
    - `games` and `rotations` count what was played, and `truncated` counts the games that reached
      `max_turns`. `mean_turns` is the mean length of a game.
    - `agent` and `against` name the players. `against` is a list if it was given as one. `game`,
      `options` and `seed` say what they played.
    - `notes` lists remarks on the result, and `replays` the files of any saved games.

    The following are None if they were not measured:

    - `adjusted_score`, `adjusted_reward` and, with two sides, `adjusted_win_rate` have the luck of
      the dice taken out. They have `adjusted_score_interval`, `adjusted_interval` and
      `adjusted_win_interval`.
    - `luck` names what measured the luck, such as "exact" or "heuristic". `luck_weight` is the
      share of it that was taken out, from 0 to 1. `variance_factor` is how many raw, independent
      games one adjusted game is worth.
    - `regret` is a `Regret`, which says what the agent's moves lost against perfect ones.
    - `exploitability` is what a best response earns in a game against the agent.
    """

    agent: str
    against: str | list[str]
    game: str
    options: dict[str, Any] = field(repr=False)
    score: float
    score_interval: Interval
    won: float
    unfinished: float
    lost: float
    even_score: float
    seed: int
    max_turns: int
    games: int
    rotations: int
    truncated: int
    mean_turns: float
    mean_reward: float
    interval: Interval
    win_rate: float
    win_interval: Interval
    luck: str | None = None
    luck_weight: float | None = None
    adjusted_score: float | None = None
    adjusted_score_interval: Interval | None = None
    adjusted_reward: float | None = None
    adjusted_interval: Interval | None = None
    adjusted_win_rate: float | None = None
    adjusted_win_interval: Interval | None = None
    variance_factor: float | None = None
    regret: Regret | None = None
    exploitability: float | None = None
    replays: list[str] | None = None
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """Return the dict that `dicefort evaluate --json` prints. It leaves out what is None."""
        return {"format_version": FORMAT_VERSION, **asdict(self, dict_factory=json_fields)}


def json_fields(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """A dataclass's fields without those that are None, and with intervals as lists."""
    return {
        name: list(value) if isinstance(value, Interval) else value
        for name, value in fields
        if value is not None
    }


class Scoreboard(Watcher):
    """Sums up a match round by round. A rotation is one sample."""

    def __init__(self, meter: LuckMeter | None) -> None:
        self._meter = meter
        self._truncated = self._unfinished = self._lost = self._turns = 0
        self._final_rewards = np.zeros(0)
        self._single_games, self._weights = Tally(), Tally()
        self._rewards, self._wins = Tally(), Tally()
        self._adjusted_rewards, self._adjusted_wins = Tally(), Tally()
        self._scores, self._adjusted_scores = Tally(), Tally()

    def end(self, played: Round) -> None:
        rewards = played.rewards
        wins, unfinished, lost, scores = played.endings()
        self._unfinished += int(unfinished.sum())
        self._lost += int(lost.sum())
        self._truncated += int(played.truncated.sum())
        self._turns += int(played.batch.turns.sum())
        endings = played.game.returns(played.batch.states[~played.truncated])
        self._final_rewards = np.union1d(self._final_rewards, endings)
        self._single_games.add(rewards)
        self._rewards.add(played.by_rotation(rewards))
        self._wins.add(played.by_rotation(wins))
        self._scores.add(played.by_rotation(scores))
        if self._meter:
            luck = self._meter.adjustments
            self._weights.add(self._meter.weights)
            self._adjusted_rewards.add(played.by_rotation(rewards - luck))
            # Luck has mean 0, so these stay unbiased when games are truncated or played for money.
            lucky_wins = luck * score_per_reward(played.game)
            self._adjusted_scores.add(played.by_rotation(scores - lucky_wins))
            if played.game.num_sides == 2:
                self._adjusted_wins.add(played.by_rotation(wins - lucky_wins))

    @property
    def games(self) -> int:
        return self._single_games.count

    def figures(self) -> dict[str, Any]:
        """Fields of an `Evaluation`."""
        games = self.games
        won = (games - self._unfinished - self._lost) / games
        raw = {
            "score": self._scores.mean_within(0, 1),
            "score_interval": self._scores.interval(0, 1),
            "won": won,
            "unfinished": self._unfinished / games,
            "lost": self._lost / games,
            "games": games,
            "rotations": self._rewards.count,
            "truncated": self._truncated,
            "mean_turns": self._turns / games,
            "mean_reward": self._rewards.mean_within(*self._reward_range()),
            "interval": self._rewards.interval(*self._reward_range()),
            "win_rate": won,
            "win_interval": self._wins.interval(0, 1),
        }
        return raw | self._adjusted_figures(self._meter) if self._meter else raw

    def _reward_range(self) -> tuple[float, float]:
        """A game that is simply won or lost shows both its rewards in every ending."""
        rewards = self._final_rewards.tolist()
        largest = max(map(abs, rewards), default=0.0)
        if len(rewards) == 2 and largest == 1 and rewards[0] < 0 < rewards[1]:
            return rewards[0], rewards[1]
        return -max(largest, 1.0), max(largest, 1.0)

    def _adjusted_figures(self, meter: LuckMeter) -> dict[str, Any]:
        rewards, wins, bounds = self._adjusted_rewards, self._adjusted_wins, self._reward_range()
        scores = self._adjusted_scores

        def has_reliable_variance(tally: Tally) -> bool:
            """Exact values leave only the agents' mistakes, so no variance means they made none."""
            return tally.count >= FEW_SAMPLES and (tally.varies or meter.is_exact)

        def tail_weight(tally: Tally) -> float:
            """The part of the luck that was left in can still have rare extremes."""
            return 1 - self._weights.mean if has_reliable_variance(tally) else 1.0

        figures: dict[str, Any] = {
            "luck": meter.name,
            "luck_weight": self._weights.mean,
            "adjusted_score": scores.mean_within(0, 1),
            "adjusted_score_interval": scores.interval(0, 1, tail_weight(scores)),
            "adjusted_reward": rewards.mean_within(*bounds),
            "adjusted_interval": rewards.interval(*bounds, tail_weight(rewards)),
        }
        if wins.count:
            figures["adjusted_win_rate"] = wins.mean_within(0, 1)
            figures["adjusted_win_interval"] = wins.interval(0, 1, tail_weight(wins))
        if rewards.varies and has_reliable_variance(rewards):
            games_a_sample = self.games / rewards.count
            figures["variance_factor"] = self._single_games.variance / (
                rewards.variance * games_a_sample
            )
        return figures
