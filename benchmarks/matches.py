"""How many games luck adjustment saves, and how fast two networks play.

python benchmarks/matches.py [--fortress AGENT] [--fortify AGENT] [--only speed|factors]
"""

import argparse
import time

import numpy as np

import dicefort
from dicefort.evaluation.results import Evaluation

GAMES_TIMED = 100_000
NORMAL_QUANTILE = 1.96


def rotation_factor(result: Evaluation) -> float:
    """What rotating the seats saves on its own, in a game whose rewards are 1, -1 or 0."""
    variance = 1 - result.truncated / result.games - result.mean_reward**2
    independent_width = 2 * NORMAL_QUANTILE * np.sqrt(variance / result.games)
    return float((independent_width / np.ptp(result.interval)) ** 2)


def print_factors(fortress: str, fortify: str, games: int) -> None:
    print("Raw, independent games that give the interval of one game:")
    for game, agent, against, luck in [
        ("fortress", fortress, "perfect", None),
        ("fortress", "heuristic", "perfect", None),
        ("fortress", fortress, "random", None),
        ("fortify", fortify, "heuristic", None),
        ("fortify", fortify, "heuristic", fortify),
    ]:
        result = dicefort.evaluate(agent, game, against, games, luck=luck)
        print(
            f"  {game}, {agent} against {against}: {rotation_factor(result):.1f} rotated, "
            f"{result.variance_factor or np.inf:.1f} also adjusted (luck by {result.luck}, "
            f"weight {result.luck_weight:.2f}; score {result.adjusted_score:.1%})",
            flush=True,
        )


def print_speed(network: str) -> None:
    print(f"{GAMES_TIMED:,} games of fortress, {network} against itself:")
    for label, luck in [("raw", False), ("with luck and regret", True)]:
        dicefort.evaluate(network, "fortress", network, games=2, luck=luck)  # Compile and solve.
        wall, cpu = time.perf_counter(), time.process_time()
        dicefort.evaluate(network, "fortress", network, GAMES_TIMED, luck=luck)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"  {label}: {wall:.1f} s ({cpu:.1f} s of CPU)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fortress", default="pretrained", help="a trained Fortress agent")
    parser.add_argument("--fortify", default="pretrained", help="one for the default map")
    parser.add_argument("--games", type=int, default=10_000, help="the games of each factor")
    parser.add_argument("--only", choices=["speed", "factors"])
    given = parser.parse_args()
    if given.only != "factors":
        print_speed(given.fortress)
    if given.only != "speed":
        print_factors(given.fortress, given.fortify, given.games)
