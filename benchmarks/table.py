"""How long a person at the table waits for an agent's reply, over HTTP, the first included.

python benchmarks/table.py [--level medium] [--games 3]
"""

import argparse
import json
import statistics
import time
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from dicefort.play.launch import serving
from dicefort.play.roster import DEFAULT_LEVEL
from dicefort.play.server import create_app

VARIANTS: list[tuple[str, dict[str, Any]]] = [
    ("fortress", {"num_players": 2}),
    ("fortress", {"num_players": 6, "gambling": True}),
    ("fortify", {"num_players": 2}),
    ("fortify", {"num_players": 4, "teams": 2}),
    ("fortify", {"num_players": 6, "board": "realm"}),
]


def post(connection: HTTPConnection, path: str, **body: object) -> Any:
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    answer = json.load(connection.getresponse())
    if "error" in answer:
        raise SystemExit(answer["error"])
    return answer


def time_replies(connection: HTTPConnection, view: Any) -> list[tuple[float, float]]:
    """The wall and CPU seconds of each reply in one game between agents."""
    times = []
    while view["awaits"]:
        wall, cpu = time.perf_counter(), time.process_time()
        view = post(connection, f"/api/tables/{view['id']}/reply", revision=view["revision"])
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return times


def main(level: str, games: int) -> None:
    with serving(create_app()) as url:
        connection = HTTPConnection(urlsplit(url).netloc)
        for game, options in VARIANTS:
            seats, times = [level] * options["num_players"], []
            for seed in range(games):
                wanted = {"game": game, "options": options, "seats": seats, "seed": seed}
                view = post(connection, "/api/tables", **wanted)
                times += time_replies(connection, view)
            walls, cpus = ([1000 * each for each in column] for column in zip(*times, strict=True))
            print(
                f"{view['title']}: {len(times)} replies, median {statistics.median(walls):.0f} ms, "
                f"slowest {max(walls):.0f} ms "
                f"(CPU time: median {statistics.median(cpus):.0f} ms, most {max(cpus):.0f} ms)",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", default=DEFAULT_LEVEL)
    parser.add_argument("--games", type=int, default=3, help="the games of each variant")
    main(**vars(parser.parse_args()))
