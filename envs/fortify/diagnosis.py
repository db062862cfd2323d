"""Where players camp on a board, and where it is best to start."""

import functools
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from dicefort.envs.core.opponents import Opponent
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.surveys import MAX_SURVEY_GAMES, STALLED, Games, Share, play_games
from dicefort.support.progress import Report, part_of

_STARTS_NAMED = 3
_PER_NODE = 0.1  # A longer loop must hold this much more of the stay for each node that it adds.


class Camp(NamedTuple):
    """A loop that a player walks round and round, so that the game stalls.

    `loop` names its nodes. `games` is the `Share` of all games that stall with a player on it.
    """

    loop: tuple[str, ...]
    games: Share

    def to_json(self) -> dict[str, Any]:
        """Return the camp as a dict of JSON values."""
        return {"loop": self.loop, "share": self.games.mean, "interval": self.games[1:]}


class Starts(NamedTuple):
    """How good each node is to start on, for the player who places first.

    `scores` maps each node's name to that player's share of the wins from there, when the others
    place as they like. Chance exaggerates the highest and lowest of these. So `best` and `worst`
    map up to three nodes each to a `Share`, measured again in `games_each` new games.
    """

    scores: dict[str, float]
    best: dict[str, Share]
    worst: dict[str, Share]
    games_each: int

    def to_json(self) -> dict[str, Any]:
        """Return the scores as a dict of JSON values."""

        def listed(named: dict[str, Share]) -> list[dict[str, Any]]:
            return [{"node": n, "score": s.mean, "interval": s[1:]} for n, s in named.items()]

        return self._asdict() | {"best": listed(self.best), "worst": listed(self.worst)}


def find_camps(board: Board, games: Games) -> list[Camp]:
    """Each loop on which a player spent most of a stalled game's last turns, commonest first."""
    import networkx

    graph = networkx.Graph(dict(enumerate(board.neighbours)))

    @functools.cache
    def loops_through(node: int) -> list[tuple[int, ...]]:
        """The shortest loop along each of the node's lines."""
        paths = []
        for other in board.neighbours[node]:
            rest = networkx.restricted_view(graph, [], [(node, other)])
            if networkx.has_path(rest, node, other):
                paths.append(networkx.shortest_path(rest, node, other))
        return list(map(_canonical, paths))

    counts: Counter[tuple[int, ...]] = Counter()
    for stays in games.stays:
        held = set()
        for nodes in stays.T[stays.min(axis=0) >= 0]:
            shares = np.bincount(nodes, minlength=len(board.nodes)) / len(nodes)
            loops = {loop: shares[[*loop]].sum() for loop in loops_through(int(shares.argmax()))}
            if homes := [loop for loop in loops if loops[loop] > 0.5]:
                held.add(max(homes, key=lambda loop: loops[loop] - _PER_NODE * len(loop)))
        counts.update(sorted(held))
    # The games whose stays were kept are the first ones.
    unwatched = np.flatnonzero(games.winners == STALLED)[len(games.stays) :]
    watched = int(unwatched.min(initial=len(games.winners)))
    return [
        Camp(tuple(board.nodes[node] for node in loop), Share.of(count, watched))
        for loop, count in counts.most_common()
    ]


def _canonical(loop: list[int]) -> tuple[int, ...]:
    start = loop.index(min(loop))
    first, *rest = loop[start:] + loop[:start]
    return first, *min(rest, rest[::-1])


def rate_starts(
    game: Fortify, player: Opponent, games: int, seed: int, max_turns: int, report: Report
) -> Starts | None:
    """Twice `games` rank the nodes; None if that is too few to try each.

    The extremes of many estimates are exaggerated, so they are measured again on new dice.
    """
    names = game.board.nodes
    tries = min(2 * games, MAX_SURVEY_GAMES) // len(names)
    if not tries:
        return None

    def totals(nodes: list[int], each: int, first: int, report: Report) -> dict[int, float]:
        streams = range(first, first + each * len(nodes))
        played = play_games(game, player, streams, seed, max_turns, np.repeat(nodes, each), report)
        return dict(zip(nodes, played.scores.reshape(-1, each).sum(axis=1).tolist(), strict=True))

    ranked = totals([*range(len(names))], tries, games, part_of(report, 0, 2 / 3))
    order, count = sorted(ranked, key=lambda n: -ranked[n]), min(_STARTS_NAMED, len(names) // 2)
    each = max(games // (2 * count), 1)
    again = totals(order[:count] + order[-count:], each, 3 * games, part_of(report, 2 / 3, 1))
    found = [(names[n], Share.of(again[n], each)) for n in sorted(again, key=lambda n: -again[n])]
    scores = {
        names[n]: (ranked[n] + again.get(n, 0)) / (tries + each * (n in again)) for n in ranked
    }
    return Starts(scores, dict(found[:count]), dict(found[: -count - 1 : -1]), each)
