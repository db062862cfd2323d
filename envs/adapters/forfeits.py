"""Stopping a learner that ignores the action mask, and so forfeits its games.

Libraries' checkers and first tries ignore masks too, so the first forfeits must go through.
"""

from dicefort.envs.core.batch_base import check_limits
from dicefort.support.checks import IllegalActionError, one_of

AUTO = "auto"
"""The envs' default `on_illegal`: forfeit, until forfeits dominate."""

MOST_FORFEITS = 1500
"""More than the 1,000 steps of Gymnasium's first example, and fewer than stock PPO's rollout."""
MOST_STEPS = 100
"""With a forfeit in them. A large batch passes `MOST_FORFEITS` in its first step."""


def check_env_limits(max_turns: int | None, on_illegal: str) -> tuple[int, str]:
    """An env's limits, as a batch takes them."""
    one_of("on_illegal", on_illegal, [AUTO, "forfeit", "raise"])
    return check_limits(max_turns, "forfeit" if on_illegal == AUTO else on_illegal)


class ForfeitTally:
    """Counts over a stretch of play, so that earlier legal play cannot hide later forfeits."""

    def __init__(self) -> None:
        self.episodes = self.forfeits = self.steps = 0

    def add(self, forfeits: int) -> None:
        """Count those of one step."""
        if self._is_enough and not self.dominates:
            self.episodes = self.forfeits = self.steps = 0
        self.forfeits += forfeits
        self.steps += 1

    @property
    def dominates(self) -> bool:
        return self._is_enough and 2 * self.forfeits > self.episodes

    @property
    def _is_enough(self) -> bool:
        return self.forfeits >= MOST_FORFEITS and self.steps >= MOST_STEPS

    def refusal(self) -> IllegalActionError:
        return IllegalActionError(
            f"there were {self.forfeits:,} forfeits by illegal actions in the last "
            f"{self.episodes:,} episodes, so the policy is ignoring the action mask. Choose only "
            'actions that "action_mask" allows, in the info or the observation; with '
            "Stable-Baselines3, use MaskablePPO from sb3_contrib. To play on with forfeits, "
            'make the env with on_illegal="forfeit"'
        )
