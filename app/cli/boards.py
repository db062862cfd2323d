"""`dicefort boards`: list, show, convert and generate Fortify's boards."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dicefort.cli import options

if TYPE_CHECKING:
    from dicefort.envs.fortify.boards import Board
    from dicefort.evaluation.surveys import Survey

boards = typer.Typer(rich_markup_mode=None)

_USUAL_GAMES = 1000
_NODES_TIMES_GAMES = 50_000
_MOST_NODES_PRINTED = 100


@boards.callback(invoke_without_command=True)
def list_boards(context: typer.Context, as_json: options.AsJson = False) -> None:
    """List, show, convert or generate Fortify's boards."""
    if context.invoked_subcommand is not None:
        if as_json:
            raise ValueError(f"put --json after {context.invoked_subcommand}")
        return
    from dicefort.envs.fortify.boards import DEFAULT_BOARD, builtin_names, load_board
    from dicefort.evaluation.reports.tables import Table, print_sections

    known = sorted(map(load_board, builtin_names()), key=lambda board: len(board.nodes))
    facts = [_facts(board) for board in known]
    if as_json:
        print(json.dumps({"default": DEFAULT_BOARD, "boards": facts}))
        return
    rows = [
        [name + " (default)" * (name == DEFAULT_BOARD), *map(str, counts)]
        for name, *counts in (each.values() for each in facts)
    ]
    table = Table("Built-in boards", ["Board", "Nodes", "Lines", "Dead ends"], rows)
    print_sections([table, "`dicefort boards show BOARD` draws and measures a board or a file."])


@boards.command()
def show(
    board: Annotated[str, typer.Argument(help="A built-in board's name, or a board file.")],
    players: options.Players = None,
    teams: options.Teams = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", help="Who plays; may repeat. Default: random and heuristic."),
    ] = None,
    games: Annotated[
        int | None, typer.Option(help="Games for each agent. Default: 1,000; fewer if large.")
    ] = None,
    max_turns: options.MaxTurns = 1000,
    seed: options.Seed = 0,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw it as a .png or .svg file.")
    ] = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Draw a board, and report its game length, truncation rate and seat balance."""
    from dicefort.envs.drawing import save_picture
    from dicefort.envs.fortify.boards import examine_board
    from dicefort.envs.fortify.game import Fortify
    from dicefort.evaluation.surveys import survey

    reading = examine_board(board)
    seating = options.variant_options(players, teams, None, gambling=False)
    game = Fortify(board=reading.board, **seating)
    if picture:
        _save(save_picture, game.board, picture, force)
    if games is None:
        games = min(_USUAL_GAMES, _NODES_TIMES_GAMES // len(game.board.nodes))
    agents = agents or ["random", "heuristic"]
    surveys: list[Survey] = []
    with options.working("Playing") as advance:
        for agent in agents:
            advance(len(surveys), len(agents))
            surveys.append(survey(game, agent, games, seed, max_turns))
    cautions = reading.warnings + [each.warning for each in surveys if each.warning]
    if as_json:
        variant = {"players": game.num_players, "teams": game.teams, "seed": seed}
        results = {"surveys": [each.to_json() for each in surveys], "warnings": cautions}
        print(json.dumps(_facts(game.board) | {"reading": reading.summary} | variant | results))
    else:
        _print_board(game.board, reading.summary)
        _print_surveys(str(game), surveys, cautions)


@boards.command()
def generate(
    out: Annotated[Path, typer.Argument(metavar="FILE.json", help="Where to save the board.")],
    nodes: Annotated[int, typer.Option(help="The number of nodes, 4 to 1,024.")] = 24,
    seed: options.Seed = 0,
    style: Annotated[
        str, typer.Option(help="citadel: loops in the middle, so games end. open: loops all over.")
    ] = "citadel",
    force: options.Force = False,
) -> None:
    """Make a planar map with a few dead ends, and save it for --board."""
    from dicefort.envs.fortify.boards import generate_board, save_board

    board = generate_board(nodes, seed, style)
    _save(save_board, board, out, force)
    _print_board(board)


@boards.command()
def convert(
    file: Annotated[str, typer.Argument(help="A board file, or a built-in board's name.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.json", help="Where to save the board.")],
    form: Annotated[
        str | None,
        typer.Option(help="What a table holds: lines, neighbours or matrix."),
    ] = None,
    force: options.Force = False,
) -> None:
    """Save a board file as JSON, which can be read in only one way."""
    from dicefort.envs.fortify.boards import examine_board, save_board

    reading = examine_board(file, form)
    _save(save_board, reading.warn(), out, force)
    _print_board(reading.board, reading.summary)


def _facts(board: Board) -> dict[str, Any]:
    return {
        "name": board.name,
        "nodes": len(board.nodes),
        "lines": len(board.edges),
        "dead_ends": sum(len(near) == 1 for near in board.neighbours),
    }


def _save(write: Callable[[Board, Path], None], board: Board, path: Path, force: bool) -> None:
    options.check_replaceable(path, force)
    write(board, path)
    print(f"Saved {path}", file=sys.stderr)


def _print_board(board: Board, reading: str = "") -> None:
    from dicefort.envs.fortify.text_map import text_map
    from dicefort.evaluation.reports.tables import print_sections

    title = "{name}: {nodes:,} nodes, {lines:,} lines, dead ends: {dead_ends}"
    drawn = ["Too large for a terminal; `boards show BOARD --picture FILE.png` draws it."]
    if len(board.nodes) <= _MOST_NODES_PRINTED:
        drawn = text_map(board, {})
    how = [f"Read as {reading}"] if reading else []
    print_sections([title.format(**_facts(board)), *how, "", *drawn])


def _print_surveys(variant: str, surveys: list[Survey], cautions: list[str]) -> None:
    from dicefort.evaluation.reports.tables import Table, print_sections

    columns = ["Agent", "Games", "Median turns", "Truncated", "Wins, from the first mover on"]
    rows = [
        [
            each.agent,
            f"{each.games:,}",
            f"{each.median_turns:,.0f}",
            f"{each.truncation_rate:.1%}",
            " ".join(f"{share:.0%}" for share in each.win_shares or ()) or "none finished",
        ]
        for each in surveys
    ]
    table = Table(f"Game length and seat balance: {variant}", columns, rows)
    print_sections([table, *(f"Warning: {caution}" for caution in cautions)])
