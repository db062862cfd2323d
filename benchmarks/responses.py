"""What search adds to a weak network, and how much of an exploitability a learnt response finds.

python benchmarks/responses.py [search] [solved] [marches] [--seconds N]
"""

import argparse

import dicefort
from dicefort.agents.search.gumbel import NetworkSearch, SearchAgent
from dicefort.training.in_memory import learn

BRIEF_STEPS = 2_000_000


def search(seconds: int) -> None:
    game = dicefort.make_game("fortress")
    network = learn(game, "ppo", BRIEF_STEPS)
    print("| Simulations | Score against `perfect` |\n|--:|--:|")
    for sims in (0, 4, 16, 64, 256):
        agent = SearchAgent(NetworkSearch(network, game, sims)) if sims else network
        found = dicefort.evaluate(agent, game, "perfect", games=4000)
        margin = found.adjusted_score_interval.high - found.adjusted_score
        print(f"| {sims} | {found.adjusted_score:.2%} ± {100 * margin:.2f} |", flush=True)


def learnt(agent: str, game: str, seconds: int) -> str:
    found = dicefort.exploit(agent, game, learn=True, seconds=seconds)
    if not found.found:
        return "none | "
    margin = found.interval.high - found.exploitability
    return f"{found.exploitability:.4f} ± {margin:.4f} | {found.method}"


def solved(seconds: int) -> None:
    print("| Game | Agent | Exact | Found | By |\n|---|---|--:|--:|---|")
    for game in ("fortress", "fortify-petersen"):
        for agent in ("heuristic", "pretrained"):
            exact = dicefort.exploit(agent, game).exploitability
            print(f"| `{game}` | `{agent}` | {exact:.4f} | {learnt(agent, game, seconds)} |")


def marches(seconds: int) -> None:
    print("| Agent on `marches` | Found | By |\n|---|--:|---|")
    for agent in ("heuristic", "pretrained:version=1", "pretrained"):
        print(f"| `{agent}` | {learnt(agent, 'fortify', seconds)} |", flush=True)


def main() -> None:
    sections = {each.__name__: each for each in (search, solved, marches)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--seconds", type=int, default=120, help="for each response")
    given = parser.parse_args()
    for name in given.sections or sections:
        sections[name](given.seconds)


if __name__ == "__main__":
    main()
