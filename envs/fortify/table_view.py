"""What the table's page needs to draw Fortify."""

import numpy as np

from dicefort.envs.core.state import Event, State
from dicefort.envs.core.table_view import Json, TableView
from dicefort.envs.fortify.boards import Board, layout
from dicefort.envs.fortify.boards.clearance import route
from dicefort.envs.fortify.boards.coordinates import room
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.words import USUAL_SUDDEN_DEATH, countdown
from dicefort.support.arrays import Doubles

_NODE_SPACING = 100
_LEAST_GAP = 0.65
"""Between two nodes, as a share of the gap that they would have if spread evenly."""
_MOST_NUDGES = 200
_BERTH = 44
"""How far a line keeps from a node's centre. The page's largest nodes have a radius of 40."""


class FortifyView(TableView):
    def lines(self, game: Fortify) -> int:
        return max(len(board.edges) for board in game.boards)

    def variant(self, game: Fortify) -> Json:
        return {} if game.draws_board else {"map": _map(game.board)}

    def opening(self, state: State) -> Json:
        return {"map": _map(state.board)} if "board" in state.position() else {}

    def cure(self, game: Fortify) -> Json | None:
        if game.sudden_death is not None:
            return None
        return {"label": "sudden death", "options": {"sudden_death": USUAL_SUDDEN_DEATH}}

    def position(self, state: State) -> Json:
        return {"roll": state.position()["roll"], "countdown": countdown(state)}

    def choice(self, first_event: Event) -> Json:
        node = first_event.details["node"]
        return {"text": f"place on {node}"} if first_event.kind == "place" else {}


def _map(board: Board) -> Json:
    """Points with y down, scaled so that close nodes are about `_NODE_SPACING` apart.

    `routes` has each line's corners, since a line goes round a node that lies in its way.
    """
    places = layout(board)
    points = np.array(places) * [1, -1]
    clear = room(board, places)
    points = points * _NODE_SPACING / clear if clear else _apart(_scaled(points))
    corners, warning = route(board, points, _BERTH)
    drawn = np.concatenate(corners)
    origin = drawn.min(axis=0)
    return {
        "nodes": board.nodes,
        "points": (points - origin).round(1).tolist(),
        "lines": board.edges,
        "routes": [(line - origin).round(1).tolist() for line in corners],
        "warning": warning,
        "size": (drawn.max(axis=0) - origin).round(1).tolist(),
    }


def _scaled(points: Doubles) -> Doubles:
    points = points - points.min(axis=0)
    points /= points.max()
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + 2 * np.eye(len(points))
    even = max(np.sqrt(points.max(axis=0).prod() / len(points)), 1 / len(points))
    scaled: Doubles = points * _NODE_SPACING / float(max(gaps.min(), _LEAST_GAP * even))
    return scaled


def _apart(points: Doubles) -> Doubles:
    """Real towns come in clusters. As on a transit map, those that would overlap give way."""
    from scipy.spatial import KDTree

    for _ in range(_MOST_NUDGES):
        first, second = KDTree(points).query_pairs(0.95 * _NODE_SPACING, output_type="ndarray").T
        if not len(first):
            break
        apart = points[first] - points[second]
        length = np.linalg.norm(apart, axis=1, keepdims=True).clip(1e-9)
        nudge = 0.25 * (_NODE_SPACING - length) * apart / length
        np.add.at(points, first, nudge)
        np.add.at(points, second, -nudge)
    return points


VIEW = FortifyView()
