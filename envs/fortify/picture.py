"""The picture of Fortify: the map, its forts, ruins and counters, the roll, and who is who."""

from collections.abc import Container, Iterable
from itertools import pairwise
from typing import cast

from dicefort.envs.core.state import State
from dicefort.envs.drawing.fonts import shorten, text_width
from dicefort.envs.drawing.output import with_heading
from dicefort.envs.drawing.pieces import (
    FAINT_INK,
    INK,
    MARGIN,
    PAPER,
    ROAD,
    RULE,
    WHITE,
    battlements,
    colour_of,
    die,
    mark,
    new_scene,
    tint,
)
from dicefort.envs.drawing.scene import Box, Line, Paint, Polygon, Scene, Shape, Text, disc, square
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.boards.board import Point, size_in_words
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.map_plan import MapPlan, plan_map
from dicefort.envs.fortify.words import countdown

_CARD_HEIGHT = 54
_CARD_GAP = 10
_WIDEST_CARD = 210
_SMALLEST_COUNTER = 11
_HEADLINE_ROOM = 420
_BROKEN_WALL = (
    *((-0.9, 0.8), (-0.9, -0.9), (-0.5, -0.9), (-0.35, -0.3), (-0.05, -0.45)),
    *((0.15, 0.2), (0.5, -0.15), (0.9, 0.1), (0.9, 0.8)),
)


def board_scene(board: Board) -> Scene:
    plan = plan_map(board)
    scene = new_scene(plan.width, plan.bottom + 8)
    add_lines(scene, plan, plan.routes.corners)
    add_nodes(scene, plan, covered=())
    return with_heading(scene, board.name, size_in_words(board))


def fortify_scene(state: State) -> Scene:
    game = cast(Fortify, state.game)
    board, position = game.board_of(state.array), state.position()
    plan = plan_map(board, game.num_nodes if game.draws_board else None)
    ruins = set(map(board.index, position.get("ruins", [])))
    forts = {board.index(name): side for name, side in position["forts"].items()}
    counters = {board.index(name): seat for seat, name in enumerate(position["counters"]) if name}
    scene = new_scene(plan.width, plan.bottom + _CARD_HEIGHT + MARGIN)
    open_routes = []
    for line, corners in zip(board.edges, plan.routes.corners, strict=True):
        if ruins.isdisjoint(map(board.index, line)):
            open_routes.append(corners)
        else:
            add_route(scene, corners, RULE, max(plan.radius / 12, 1))
    add_lines(scene, plan, open_routes)
    _add_tags(scene, state, board.name if game.draws_board else None)
    if state.to_move is not None and position["roll"]:
        colour = colour_of(game.sides[state.to_move])
        scene.add(*die(position["roll"], (plan.width - MARGIN - 28, 52), 56, colour))
        for node in (action for action in state.legal_actions() if action < len(board.nodes)):
            reachable = Paint(tint(colour, 0.25), colour, 1.5)
            side = (2.9 if node in forts else 2.7) * plan.radius
            scene.add(
                square(plan.centres[node], side, side / (5 if node in forts else 2), reachable)
            )
    add_nodes(scene, plan, covered={*forts, *counters, *ruins})
    scene.add(*(_ruin(plan.centres[node], plan.radius) for node in sorted(ruins)))
    for node, side in forts.items():
        scene.add(*_fort(side, plan.centres[node], plan.radius))
    for node, seat in counters.items():
        x, y = plan.centres[node]
        shift, share = (0.2, 0.8) if node in forts else (0, 1.05)
        radius = max(share * plan.radius, _SMALLEST_COUNTER)
        scene.add(*_counter(game.sides[seat], seat, (x, y + shift * plan.radius), radius))
    for seat in range(game.num_players):
        _add_card(scene, game, state, seat, plan.bottom + 12)
    return scene


def add_lines(scene: Scene, plan: MapPlan, routes: Iterable[list[Point]]) -> None:
    for corners in routes:
        add_route(scene, corners, ROAD, max(plan.radius / 5, 1))
    if plan.routes.warning:
        scene.add(Text(MARGIN, plan.bottom - 8, plan.routes.warning, 15, INK, halo=PAPER))


def add_route(scene: Scene, corners: list[Point], colour: str, width: float) -> None:
    scene.add(*(Line(start, end, colour, width) for start, end in pairwise(corners)))


def add_nodes(
    scene: Scene, plan: MapPlan, covered: Container[int], fills: list[str] | None = None
) -> None:
    """A node that a piece will cover is left out, and its name stands beside it."""
    radius = plan.radius if plan.inside else 0.7 * plan.radius
    for node, centre in enumerate(plan.centres):
        if node not in covered:
            fill = fills[node] if fills else WHITE
            scene.add(disc(centre, radius, Paint(fill, FAINT_INK, max(plan.radius / 12, 1))))
    for node, beside in enumerate(plan.beside):
        scene.add(plan.inside[node] if plan.inside and node not in covered else beside)


def _add_tags(scene: Scene, state: State, board_name: str | None) -> None:
    """The countdown and the board that was drawn, leftwards from the die."""
    right, y = scene.width - MARGIN - 72.0, 38
    if words := countdown(state):
        has_begun, width = state.position()["turns_left"] == 0, text_width(words) * 14 + 26
        paint = Paint(INK) if has_begun else Paint(WHITE, FAINT_INK)
        scene.add(
            Box(right - width, y - 14, width, 28, 14, paint),
            Text(right - width / 2, y, words, 14, WHITE if has_begun else INK, "middle"),
        )
        right -= width + 12
    if board_name is not None:
        name = shorten(board_name, 14, right - _HEADLINE_ROOM)
        scene.add(Text(right, y, name, 14, FAINT_INK, "end"))


def _ruin(centre: Point, radius: float) -> Polygon:
    x, y = centre
    corners = [(x + radius * across, y + radius * down) for across, down in _BROKEN_WALL]
    return Polygon(corners, Paint(FAINT_INK, INK, max(radius / 14, 1)))


def _fort(side: int, centre: Point, radius: float) -> list[Shape]:
    (x, y), half, colour = centre, 1.15 * radius, colour_of(side)
    outline = battlements(x - half, y - half, 2 * half, 2.1 * half, 3)
    return [
        Polygon(outline, Paint(tint(colour, 0.35), colour, max(radius / 9, 1))),
        mark(side, (x, y + 0.25 * radius), 0.4 * radius),
    ]


def _counter(side: int, seat: int, centre: Point, radius: float, out: bool = False) -> list[Shape]:
    return [
        mark(side, centre, radius, Paint(ROAD if out else colour_of(side), WHITE, radius / 8)),
        Text(*centre, str(seat), radius, WHITE, "middle", bold=True),
    ]


def _add_card(scene: Scene, game: Fortify, state: State, seat: int, y: float) -> None:
    position, side, players = state.position(), game.sides[seat], game.num_players
    step = min((scene.width - 2 * MARGIN + _CARD_GAP) / players, _WIDEST_CARD)
    x, width = (scene.width - players * step + _CARD_GAP) / 2 + seat * step, step - _CARD_GAP
    out = seat in position["out"]
    forts = list(position["forts"].values()).count(side)
    status = f"team {side}" if game.teams else f"{forts} fort{'s' * (forts != 1)}"
    edge = (colour_of(side), 3) if seat == state.to_move else (RULE, 1.5)
    name = shorten(f"Player {seat}", 15, width - 54, bold=True)
    scene.add(
        Box(x, y, width, _CARD_HEIGHT, 10, Paint(PAPER if out else WHITE, *edge)),
        *_counter(side, seat, (x + 27, y + _CARD_HEIGHT / 2), 14, out),
        Text(x + 52, y + 18, name, 15, FAINT_INK if out else INK, bold=True),
        Text(x + 52, y + 37, "destroyed" if out else status, 13, FAINT_INK),
    )
