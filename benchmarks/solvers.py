"""How long the solvers and best responses take, and how much memory they need.

python benchmarks/solvers.py [CASE ...] [--network AGENT]

Each case runs in a process of its own with an empty table cache, from start-up to the result.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time

import networkx as nx

import dicefort
from dicefort.evaluation.exact import exploitability


def graph_of(lines: str) -> nx.Graph:
    return nx.Graph([tuple(line) for line in lines.split()])


# Two boards of 10 nodes with no symmetry. Safe cycles far apart make for long games.
LONG_GAMES = graph_of("ab bc ca aj cd de ef eg fg fh fi gh hi")
DENSE = nx.complement(graph_of("ab bc cd de ef fg gh hi cj"))


def first_placer_value(board: object) -> float:
    game = dicefort.make_game("fortify", board=board)
    return dicefort.solve(game).value(game.openings()[0][1])


def learning_curve(points: int) -> float:
    """The best response to `heuristic` on 8 nodes, and then the regret of a trivial policy."""
    game = dicefort.make_game("fortify", board=nx.cubical_graph())
    best = mine = dicefort.solve(game, against="heuristic")
    for _ in range(points):
        mine = dicefort.solve(game, agent=lambda _, masks: masks.argmax(1), against="heuristic")
    return best.mean_reward - mine.mean_reward


def mdp_entries(board: object) -> float:
    mdp = dicefort.tabular_mdp(dicefort.make_game("fortify", board=board), against="random")
    return sum(each.nnz for each in mdp.transitions)


CASES = {
    "fortress": lambda network: dicefort.solve("fortress").findings()["first_mover_wins"],
    "petersen": lambda network: first_placer_value("petersen"),
    "long-games": lambda network: first_placer_value(LONG_GAMES),
    "dense": lambda network: first_placer_value(DENSE),
    "icosahedron": lambda network: first_placer_value(nx.icosahedral_graph()),
    "exploit-network": lambda network: exploitability(network, "fortress"),
    "exploit-perfect": lambda network: exploitability("perfect", "fortress"),
    "exploit-money": lambda network: exploitability("random", "fortress-money"),
    "exploit-petersen": lambda network: exploitability("random", "fortify-petersen"),
    "respond-cube": lambda network: learning_curve(0),
    "curve-cube": lambda network: learning_curve(10),
    "respond-fortress": lambda network: dicefort.solve("fortress", against="heuristic").mean_reward,
    "largest-mdp": lambda network: mdp_entries(nx.complete_graph(7)),
}


def run_here(case: str, network: str) -> None:
    result = CASES[case](network)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"{case}: result {result:.9f}, {gigabytes:.2f} GB, {time.process_time():.1f} s of CPU")


def run_apart(case: str, network: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        command = [sys.executable, __file__, case, "--network", network, "--here"]
        subprocess.run(command, env=os.environ | {"DICEFORT_CACHE": folder}, check=True)
        print(f"  {time.perf_counter() - began:.1f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--network", default="pretrained", help="a trained Fortress agent")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"unknown case {unknown.pop()!r}")
    for name in given.cases or CASES:
        (run_here if given.here else run_apart)(name, given.network)
