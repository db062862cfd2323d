"""How much of an exploitability a learnt response finds.

python benchmarks/responses.py [solved] [marches] [--seconds N]
"""

import argparse

import dicefort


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
    for agent in ("heuristic", "pretrained"):
        print(f"| `{agent}` | {learnt(agent, 'fortify', seconds)} |", flush=True)


def main() -> None:
    sections = {each.__name__: each for each in (solved, marches)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--seconds", type=int, default=120, help="for each response")
    given = parser.parse_args()
    for name in given.sections or sections:
        sections[name](given.seconds)


if __name__ == "__main__":
    main()
