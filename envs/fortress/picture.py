"""The picture of Fortress: a card for each player, with their wall and their monsters."""

import math

from dicefort.envs.core.state import State
from dicefort.envs.drawing.pieces import (
    FAINT_INK,
    HEADING_HEIGHT,
    INK,
    MARGIN,
    PAPER,
    ROAD,
    RULE,
    WHITE,
    WIDTH,
    battlements,
    colour_of,
    die,
    mark,
    new_scene,
)
from dicefort.envs.drawing.scene import Box, Paint, Polygon, Scene, Text, square
from dicefort.envs.fortress.layout import WALL_DICE

_GAP = 20
_PADDING = 20
_STONE = "#ddd6c8"


def fortress_scene(state: State) -> Scene:
    players = state.game.num_players
    columns = 2 if players in (2, 4) else 3
    rows = math.ceil(players / columns)
    width = (WIDTH - 2 * MARGIN - (columns - 1) * _GAP) / columns
    die_size = 84 if players == 2 else 60
    height = 2 * die_size + 216
    bottom = HEADING_HEIGHT + rows * (height + _GAP)
    scene = new_scene(WIDTH, bottom + 4)
    for seat in range(players):
        row, column = divmod(seat, columns)
        x, y = MARGIN + column * (width + _GAP), HEADING_HEIGHT + row * (height + _GAP)
        edge = (colour_of(seat), 3.5) if seat == state.to_move else (RULE, 1.5)
        card = Box(x, y, width, height, 14, Paint(PAPER if state.has_lost(seat) else WHITE, *edge))
        scene.add(card)
        _add_titles(scene, card, state, seat)
        _add_dice(scene, card, state, seat, die_size)
    return scene


def _add_titles(scene: Scene, card: Box, state: State, seat: int) -> None:
    left, right = card.x + _PADDING, card.x + card.width - _PADDING
    top, foot = card.y + 32, card.y + card.height - 24
    scene.add(
        mark(seat, (left + 11, top), 10),
        Text(left + 32, top, f"Player {seat}", 18, INK, bold=True),
    )
    if seat == state.to_move:
        scene.add(Text(right, top, "to move", 14, colour_of(seat), "end", bold=True))
    elif state.has_lost(seat):
        scene.add(Text(right, top, "destroyed", 14, FAINT_INK, "end", bold=True))
    if state.is_over:
        scene.add(Text(left, foot, f"reward {state.returns()[seat]:+.2f}", 13, FAINT_INK))
    else:
        target = (seat + 1) % state.game.num_players
        scene.add(
            Text(left, foot, f"attacks player {target}", 13, FAINT_INK),
            mark(target, (left + 118, foot), 6),
        )
    if stakes := state.position().get("stakes"):
        coins = format(stakes[seat], "," if stakes[seat] < 10**7 else ".3g")
        scene.add(Text(right, foot, f"stake {coins}", 13, FAINT_INK, "end"))


def _add_dice(scene: Scene, card: Box, state: State, seat: int, size: float) -> None:
    position = state.position()
    left, width, middle = card.x + _PADDING, card.width - 2 * _PADDING, card.x + card.width / 2
    wall_top, wall_height = card.y + 60, size + 56
    wall_row, monster_row = wall_top + 26 + size / 2, wall_top + wall_height + 18 + size / 2
    outline = battlements(left, wall_top, width, wall_height, round(width / 30))
    scene.add(Polygon(outline, Paint(_STONE, ROAD)))
    for name, faces, y, body, gap in (
        ("WALL", position["walls"][seat], wall_row, WHITE, Paint(_STONE, ROAD)),
        ("MONSTERS", position["monsters"][seat], monster_row, colour_of(seat), Paint(PAPER, RULE)),
    ):
        for place in range(WALL_DICE):
            centre = (middle + (place - 1) * size * 1.25, y)
            if place < len(faces):
                scene.add(*die(faces[place], centre, size, body))
            else:
                scene.add(square(centre, size, 0.18 * size, gap))
        scene.add(Text(middle, y + size / 2 + 18, name, 11, FAINT_INK, "middle", bold=True))
