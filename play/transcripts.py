"""A replay and its review as plain text, for the terminal."""

from collections.abc import Iterator

from dicefort.envs.core.replay import Replay
from dicefort.envs.core.state import Event
from dicefort.envs.drawing import text
from dicefort.evaluation.analysis import Analysis, MoveReview, Split
from dicefort.evaluation.reports.tables import Table, print_sections

_PARTS = ("luck", "skill", "opponents", "unexplained")


def say(*paragraphs: str) -> None:
    """Names come from files, so they may hold codes that a terminal would obey."""
    print_sections("\n".join(paragraphs).split("\n"))


def event_line(event: Event) -> str:
    path = event.details.get("path", [])
    return event.text + (f" Path: {' > '.join(path)}." if len(path) > 2 else "")


def percent(chance: float) -> str:
    """Never rounds a mere likelihood to 0% or 100%."""
    if 1e-6 < min(chance, 1 - chance) <= 5e-4:
        return "<0.1%" if chance < 0.5 else ">99.9%"
    return f"{chance:.1%}"


def seating(replay: Replay) -> list[str]:
    return [f"Player {seat}: {name}" for seat, name in enumerate(replay.players)]


def print_replay(replay: Replay) -> None:
    """The opening and then each move: what happened, and the position that it left."""
    say(*seating(replay), "", *map(event_line, replay.opening.events), text(replay.opening.state))
    for number, move in enumerate(replay.moves, 1):
        say("", f"Move {number}", *map(event_line, move.events), text(move.after))
    if not replay.state.is_over:
        say("", "The turn limit stopped the game." if replay.truncated else "It is unfinished.")


def print_review(analysis: Analysis, every_move: bool = True) -> None:
    print_sections(
        [
            f"{analysis.game}, {len(analysis.moves)} moves. {analysis.basis}",
            *([_chances_by_move(analysis)] if every_move else []),
            _splits("in points of the chance of winning", analysis, analysis.chance_split, 100, 1),
            _splits("in reward", analysis, analysis.reward_split, 1, 3),
            *_remarks(analysis),
        ]
    )


def _remarks(analysis: Analysis) -> Iterator[str]:
    if not analysis.blunders:
        yield "No blunders."
    for move in analysis.moves:
        opening = f"Move {move.number}, player {move.seat}:"
        if move.blunder:
            better = f"better was {move.best_move}, by {100 * move.cost:.1f} points"
            yield f"{opening} {move.move} is a blunder; {better}."
        if move.note:
            yield f"{opening} {move.note}. {move.note_meaning}"


def _chances_by_move(analysis: Analysis) -> Table:
    seats = range(len(analysis.players))
    return Table(
        "Chance of winning, move by move. Play and dice are in points of the mover's chance.",
        ["#", "by", "move", "play", "dice", *(f"P{seat}" for seat in seats)],
        [
            ["", "", "the opening", "", "", *map(percent, analysis.opening_chances)],
            *map(_move_row, analysis.moves),
        ],
        text_columns=3,
    )


def _move_row(move: MoveReview) -> list[str]:
    flag = " (blunder)" if move.blunder else f" ({move.note})" if move.note else ""
    changes = ["" if abs(each) < 5e-4 else f"{100 * each:+.1f}" for each in (-move.cost, move.luck)]
    words = [str(move.number), f"P{move.seat}", move.move + flag]
    return [*words, *changes, *map(percent, move.chances)]


def _splits(unit: str, analysis: Analysis, splits: list[Split], scale: int, digits: int) -> Table:
    parts = _PARTS[:-1] if analysis.exact else _PARTS
    rows = [
        [
            f"P{seat} {name}",
            f"{scale * split.start:z.{digits}f}",
            *(f"{scale * getattr(split, part):+z.{digits}f}" for part in parts),
            f"{scale * split.end:z.{digits}f}",
        ]
        for seat, (name, split) in enumerate(zip(analysis.players, splits, strict=True))
    ]
    return Table(f"Luck and skill, {unit}", ["player", "start", *parts, "end"], rows)
