"""What search adds to a weak network, and how much of an exploitability a learnt response finds.

python benchmarks/responses.py [search] [solved] [marches] [--steps N]
"""

import argparse

import dicefort
from dicefort.agents.search.gumbel import NetworkSearch, SearchAgent
from dicefort.training.in_memory import learn

BRIEF_STEPS = 2_000_000


def search(steps: int | None) -> None:
    game = dicefort.make_game("fortress")
    network = learn(game, "ppo", BRIEF_STEPS)
    print("| Simulations | Wins against `perfect` |\n|--:|--:|")
    for sims in (0, 4, 16, 64, 256):
        agent = SearchAgent(NetworkSearch(network, game, sims)) if sims else network
        found = dicefort.evaluate(agent, game, "perfect", games=4000)
        margin = found.adjusted_win_interval.high - found.adjusted_win_rate
        print(f"| {sims} | {found.adjusted_win_rate:.2%} ± {100 * margin:.2f} |", flush=True)


def learnt(agent: object, game: str, steps: int | None) -> tuple[float, str]:
    found = dicefort.exploit(agent, game, learn=True, steps=steps)
    margin = found.interval.high - found.exploitability
    return found.exploitability, f"{found.exploitability:.3f} ± {margin:.3f}"


def solved(steps: int | None) -> None:
    print("| Game | Agent | Exact | Learnt | Found |\n|---|---|--:|--:|--:|")
    for game in ("fortress", "fortify-petersen"):
        weak = learn(game, "ppo", BRIEF_STEPS)
        for name, agent in {"`random`": "random", "`heuristic`": "heuristic", "PPO": weak}.items():
            exact = dicefort.exploit(agent, game).exploitability
            found, text = learnt(agent, game, steps)
            print(f"| `{game}` | {name} | {exact:.3f} | {text} | {found / exact:.0%} |", flush=True)


def marches(steps: int | None) -> None:
    print("| Agent on `marches` | Learnt |\n|---|--:|")
    for agent in ("heuristic", "pretrained:version=1", "pretrained"):
        print(f"| `{agent}` | {learnt(agent, 'fortify', steps)[1]} |", flush=True)


def main() -> None:
    sections = {each.__name__: each for each in (search, solved, marches)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--steps", type=int, help="for each response; by default two minutes")
    given = parser.parse_args()
    for name in given.sections or sections:
        sections[name](given.steps)


if __name__ == "__main__":
    main()
