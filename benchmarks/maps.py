"""Measure Fortify's maps: `python benchmarks/maps.py [built-in | generated | choose | improve]`.

`highlands` and `realm` are the first citadel maps on which, as on `marches`, games end, last 15
turns or more, and are fair to the first mover. `choose` finds their seeds.
"""

import argparse
import itertools
import statistics
import sys
import time

from dicefort.envs.boards import builtin_names, generate_board, load_board
from dicefort.envs.fortify.boards.generator import STYLES
from dicefort.envs.fortify.game import Fortify
from dicefort.evaluation.surveys import improve, survey

# For each number of players: the most heuristic games that may stall, and the first mover's share.
CONDITIONS = {2: (0.05, (0.40, 0.60)), 4: (0.15, (0.15, 0.40))}
AGENTS = ("random", "heuristic")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def built_in() -> None:
    """Each map's median turns and truncation rate for both agents, and the first mover's wins."""
    for board in sorted(map(load_board, builtin_names()), key=lambda board: len(board.nodes)):
        for players in CONDITIONS:
            found = [survey(Fortify(players, board=board), agent, 1000) for agent in AGENTS]
            lengths = (f"{each.median_turns:,.0f} | {each.truncation_rate:.1%}" for each in found)
            first = f"{found[1].win_shares[0]:.0%}" if found[1].win_shares else "-"
            print_row(f"`{board.name}`", players, *lengths, first)


def generated() -> None:
    """The truncation rates of two-player games on seeds 0 to 4, in each style."""
    for nodes in (12, 24, 48, 100):
        rates = [
            statistics.mean(
                survey(
                    Fortify(board=generate_board(nodes, seed, style)), agent, 20, seed
                ).truncation_rate
                for seed in range(5)
            )
            for style in STYLES
            for agent in AGENTS
        ]
        print_row(nodes, *(f"{rate:.0%}" for rate in rates))


def meets_conditions(game: Fortify, games: int) -> bool:
    most_stalled, (least, most) = CONDITIONS[game.num_players]
    skilled = survey(game, "heuristic", games, seed=1)
    return (
        skilled.truncation_rate < most_stalled
        and skilled.median_turns >= 15
        and least <= skilled.win_shares[0] <= most
        and survey(game, "random", games, seed=1).truncation_rate < 0.03
    )


def choose() -> None:
    """The first seeds whose citadel maps meet the default map's conditions."""
    for nodes in (36, 48):
        for seed in itertools.count():
            board = generate_board(nodes, seed, "citadel")
            if all(meets_conditions(Fortify(players, board=board), 300) for players in CONDITIONS):
                print(f"{nodes} nodes: seed {seed}")
                break


def improved() -> None:
    """Cure some maps, and see how often `pretrained` players then stall."""
    for board in map(load_board, sys.argv[2:]) if sys.argv[2:] else [generate_board(32, 1, "open")]:
        began = time.process_time()
        found = improve([Fortify(players, board=board) for players in CONDITIONS])
        print(f"{board.name}: {len(found.cuts)} cuts, {time.process_time() - began:.0f} s of CPU")
        for before, after in zip(found.before, found.after, strict=True):
            games = [Fortify(before.players, board=each) for each in (board, found.board)]
            networks = [survey(game, "pretrained", 200).stalls for game in games]
            wins = " ".join(map(str, after.survey.wins))
            print_row(before.players, before.survey.stalls, after.survey.stalls, *networks, wins)


if __name__ == "__main__":
    jobs = {"built-in": built_in, "generated": generated, "choose": choose, "improve": improved}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=jobs, default="built-in")
    parser.add_argument("boards", nargs="*", help="for improve; default: a generated open map")
    jobs[parser.parse_args().job]()
