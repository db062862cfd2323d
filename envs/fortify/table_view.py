"""What the table's page needs to draw Fortify."""

import numpy as np

from dicefort.envs.core.state import Event, State
from dicefort.envs.core.table_view import Json, TableView
from dicefort.envs.fortify.boards import Board, layout
from dicefort.envs.fortify.game import Fortify

_NODE_SPACING = 100
_WIDEST_MAP = 40 * _NODE_SPACING


class FortifyView(TableView):
    def lines(self, game: Fortify) -> int:
        return len(game.board.edges)

    def variant(self, game: Fortify) -> Json:
        return {"map": _map(game.board)}

    def position(self, state: State) -> Json:
        return {"roll": state.position()["roll"]}

    def choice(self, first_event: Event) -> Json:
        node = first_event.details["node"]
        return {"text": f"place on {node}"} if first_event.kind == "place" else {}


def _map(board: Board) -> Json:
    """Points with y down, scaled so that close nodes are about `_NODE_SPACING` apart."""
    points = np.array(layout(board)) * [1, -1]
    points -= points.min(axis=0)
    points /= points.max()
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + 2 * np.eye(len(points))
    spacing = max(float(np.quantile(gaps.min(axis=1), 0.1)), _NODE_SPACING / _WIDEST_MAP)
    points = (points * _NODE_SPACING / spacing).round(1)
    return {
        "nodes": board.nodes,
        "points": points.tolist(),
        "lines": board.edges,
        "size": points.max(axis=0).tolist(),
    }


VIEW = FortifyView()
