"""`dicefort boards`: list, show, improve, convert and generate Fortify's boards."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dicefort.cli import options
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

if TYPE_CHECKING:
    from dicefort.envs.fortify.boards import Board
    from dicefort.envs.fortify.boards.files import Reading
    from dicefort.evaluation.surveys import Diagnosis, Improvement
    from dicefort.support.progress import Report

boards = typer.Typer(rich_markup_mode=None)

Source = Annotated[str, typer.Argument(help="A built-in board's name, or a board file.")]
Out = Annotated[Path, typer.Argument(metavar="OUT.json", help="Where to save the board.")]
Picture = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Also draw the board and the findings in this .png or .svg file."
    ),
]
FlipY = Annotated[
    bool,
    typer.Option(
        "--flip-y",
        help="Turn the map over. Use this if y points down in the file, as on a screen.",
    ),
]

_MOST_NODES_PRINTED = 100
_NOT_CURED = 1


@boards.callback(invoke_without_command=True)
def list_boards(context: typer.Context, as_json: options.AsJson = False) -> None:
    """List, show, improve, convert or generate Fortify's boards.

    With no command, it lists the built-in boards. A board is a graph of nodes joined by lines.
    """
    if context.invoked_subcommand is not None:
        if as_json:
            raise InputError(f"put --json after {context.invoked_subcommand}")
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
    board: Source,
    players: options.Players = None,
    teams: options.Teams = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            metavar="AGENT",
            help="The agent that plays every seat. Repeat the flag to try several. Default: "
            "random, and then heuristic.",
        ),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(
            help="How many games each agent plays. Default: 1,000, or fewer on a large board."
        ),
    ] = None,
    max_turns: options.MaxTurns = 1000,
    seed: options.Seed = 0,
    picture: Picture = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    flip_y: FlipY = False,
    sudden_death: options.SuddenDeath = None,
) -> None:
    """Draw a board, and measure how games go on it.

    It reports how long games last, how often each seat wins, and the best and worst nodes to start
    on. A game stalls if it reaches --max-turns. If 5% or more stall, the report also lists the
    camps, which are the loops that players walk round in those games.
    """
    from dicefort.envs.drawing.output import picture_bytes
    from dicefort.envs.fortify.game import Fortify
    from dicefort.envs.fortify.heat_map import HeatMap
    from dicefort.envs.fortify.words import USUAL_SUDDEN_DEATH
    from dicefort.evaluation.reports import boards as reports
    from dicefort.evaluation.reports.tables import print_sections
    from dicefort.evaluation.surveys import diagnose, usual_games
    from dicefort.support.progress import part_of

    reading = _read(board, flip_y)
    variant = {"board": reading.board, **options.variant_options(players, teams)}
    game = Fortify(**variant, sudden_death=sudden_death)
    output = _checked_output("show", force, picture=picture)
    cautions, found = [*reading.warnings], []
    names = agents or ["random", "heuristic"]
    if not agents and games is None and not usual_games(game, "heuristic", max_turns):
        cautions.append(
            f"with so many lines, one {names.pop()} game may take minutes, so none was played; "
            "--games asks for them"
        )
    with _working("Playing") as report:
        for at, agent in enumerate(names, 1):
            count = max(usual_games(game, agent, max_turns), 1) if games is None else games
            is_last = at == len(names)  # It also rates the starts, in four times the games.
            part = part_of(report, (at - 1) / (len(names) + 3), is_last or at / (len(names) + 3))
            found.append(diagnose(game, agent, count, seed, max_turns, is_last, part))
        rows = [(each.survey.agent, each) for each in found]
        worst = max(range(len(found)), key=lambda at: found[at].survey.truncation_rate)
        stalled = found[worst].survey
        if stalled.warning and stalled.advice:  # Show what following the advice would do.
            cured = Fortify(**variant, sudden_death=USUAL_SUDDEN_DEATH)
            trial = diagnose(cured, names[worst], stalled.games, seed, max_turns, False)
            rows.append((f"{stalled.agent}, sudden death", trial))
    cautions += [stalled.warning] if stalled.warning else []
    last = found[-1]
    if picture:
        caption = _caption(game.board, last)
        heat_map = HeatMap(game.board, caption, last.notable_camps, last.starts)
        _save(output, {picture: picture_bytes(heat_map, picture)})
    if as_json:
        setting = {"players": game.num_players, "teams": game.teams, "seed": seed}
        setting["sudden_death"] = sudden_death
        results = {"surveys": [each.to_json() for each in found], "warnings": cautions}
        print(json.dumps(_facts(game.board) | {"reading": reading.summary} | setting | results))
        return
    _print_board(game.board, reading.summary)
    print_sections(
        [
            reports.survey_table(f"Game length and seat balance: {game}", "Agent", rows),
            reports.KEY,
            *reports.camp_tables(last, last.survey.agent),
            *reports.start_sections(last),
            *(f"Warning: {caution}" for caution in cautions),
        ]
    )


@boards.command()
def improve(
    board: Source,
    out: Out,
    players: Annotated[
        str | None,
        typer.Option(
            help="The numbers of players that the board must suit, with commas between. Default: "
            "2,4, or with --teams, two players in each team."
        ),
    ] = None,
    teams: options.Teams = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A-B",
            help="Never cut the line between the nodes A and B. Repeat the flag for more.",
        ),
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            help="The agent that plays every seat. By default, the board must suit both heuristic "
            "and pretrained."
        ),
    ] = None,
    effort: Annotated[
        float,
        typer.Option(
            help="Search this many times as long. At 1, it takes up to about three minutes."
        ),
    ] = 1.0,
    max_turns: options.MaxTurns = 1000,
    seed: options.Seed = 0,
    picture: Picture = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    flip_y: FlipY = False,
) -> None:
    """Remove lines from a board until its games end fairly.

    It looks for the fewest lines to cut, so that games seldom reach --max-turns and no seat has a
    clear advantage. If it cannot find such a board, it exits with status 1.
    """
    from dicefort.envs.drawing.output import picture_bytes
    from dicefort.envs.fortify.boards.saving import board_json
    from dicefort.envs.fortify.game import Fortify
    from dicefort.envs.fortify.heat_map import HeatMap, Stack
    from dicefort.evaluation import surveys

    old = _read(board, flip_y).warn()
    if players is None:
        players = str(2 * teams) if teams else "2,4"
    counts = players.replace(",", " ").split()
    if not counts or not all(map(str.isdecimal, counts)):
        raise InputError(f"--players takes numbers, such as 2,4, unlike {players!r}")
    variants = [Fortify(count, teams, old) for count in sorted({*map(int, counts)})]
    kept = [line for text in keep or () for line in old.lines_named(text)]
    output = _checked_output("improve", force, out, picture)
    with _working("Searching") as report:
        result = surveys.improve(variants, kept, agent, seed, max_turns, effort, report)
    new, cuts, before, after, faults = result
    files = {out: board_json(new).encode()} if cuts or not faults else {}
    if picture:
        at = max(range(len(before)), key=lambda at: before[at].survey.truncation_rate)
        was, now = before[at], after[at]
        panels = [
            HeatMap(old, _caption(old, was), was.notable_camps, title="Before"),
            HeatMap(new, _caption(new, now), now.notable_camps, cuts=cuts, title="After"),
        ]
        files[picture] = picture_bytes(Stack(panels), picture)
    _save(output, files)
    if as_json:
        figures = {"before": [d.to_json() for d in before], "after": [d.to_json() for d in after]}
        print(json.dumps({"cured": not faults, "faults": faults, "cuts": cuts} | figures))
    else:
        _print_improvement(old, result, is_drawn=bool(picture))
    if faults:
        raise typer.Exit(_NOT_CURED)


@boards.command()
def generate(
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT",
            help="The .json file for the board, or with --count, the folder for the boards.",
        ),
    ],
    nodes: Annotated[
        str,
        typer.Option(
            help="The number of nodes, from 4 to 1,024. With --count, it may be a range such as "
            "12-24."
        ),
    ] = "24",
    seed: options.Seed = 0,
    style: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STYLE",
            help="The kind of map: citadel (loops in the middle), open (loops all over), roads, "
            "lattice, ring or metro. With --count, repeat the flag to mix several. "
            "Default: citadel, or with --count a mixture of all.",
        ),
    ] = None,
    force: options.Force = False,
    count: Annotated[
        int | None, typer.Option(help="Make this many boards, no two of which have the same shape.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BOARD",
            help="With --count, make no board of the same shape as this board, or as those in this "
            "folder. Repeat the flag for more.",
        ),
    ] = None,
) -> None:
    """Make a new board, or a folder of different boards.

    Other commands take the board as --board, and the folder as --boards.
    """
    from dicefort.envs.fortify.boards import generate_board, generate_boards
    from dicefort.envs.fortify.boards.saving import board_json, save_boards

    if not (ends := re.fullmatch(r"\s*([0-9]{1,9})(?:\s*[-,]\s*([0-9]{1,9}))?\s*", nodes)):
        raise InputError(f"--nodes must be a number or a range such as 12-24, not {nodes!r}")
    fewest, most = int(ends[1]), int(ends[2] or ends[1])
    if count is not None:
        made = generate_boards(count, (fewest, most), seed, exclude, style)
        save_boards(made, out, force=force)
        print(f"Saved {len(made):,} board{'s' * (len(made) > 1)} in {out}", file=sys.stderr)
        return
    if fewest != most or exclude or len(style or ()) > 1:
        raise InputError("a range of --nodes, several styles and --exclude need --count")
    board = generate_board(fewest, seed, style[0] if style else "citadel")
    _save(_checked_output("generate", force, out), {out: board_json(board).encode()})
    _print_board(board)


@boards.command()
def convert(
    file: Source,
    out: Out,
    form: Annotated[
        str | None,
        typer.Option(
            help="What each row of a table holds: lines (the two ends of one line), neighbours (a "
            "node and then its neighbours), paths (the stops along a route), or matrix (a row "
            "of an adjacency matrix)."
        ),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            help="Which columns of a table name nodes, by number or title, as in 3,4 or From,To. "
            "Write 2- for every column from the second on."
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The file's encoding, such as cp1252, if it is not Unicode.")
    ] = None,
    force: options.Force = False,
    flip_y: FlipY = False,
) -> None:
    """Convert a board file to JSON.

    Some tables could describe more than one board. Say how to read yours with --form and --columns,
    and the JSON file will then need no such flags.
    """
    from dicefort.envs.fortify.boards.saving import board_json

    reading = _read(file, flip_y, form=form, columns=columns, encoding=encoding)
    _save(_checked_output("convert", force, out), {out: board_json(reading.warn()).encode()})
    _print_board(reading.board, reading.summary)


def _read(source: str, flip_y: bool, **choices: str | None) -> Reading:
    from dicefort.envs.fortify.boards import examine_board

    reading = examine_board(source, **choices)
    if flip_y and not reading.board.coordinates:
        reading.warnings.append(f"{source} has no coordinates, so --flip-y does nothing")
    return reading._replace(board=reading.board.flipped()) if flip_y else reading


@contextmanager
def _working(task: str) -> Iterator[Report]:
    with options.working(task) as advance:
        yield lambda share: advance(int(1000 * share), 1000)


def _facts(board: Board) -> dict[str, Any]:
    return {
        "name": board.name,
        "nodes": len(board.nodes),
        "lines": len(board.edges),
        "dead_ends": sum(len(near) == 1 for near in board.neighbours),
    }


def _caption(board: Board, found: Diagnosis) -> str:
    from dicefort.envs.fortify.boards.board import size_in_words

    return (
        f"{size_in_words(board)}. With {found.players} "
        f"{found.survey.agent} players, {found.survey.stalls} of games stall."
    )


def _checked_output(
    command: str, force: bool, board: Path | None = None, picture: Path | None = None
) -> Output:
    """Checked before the work, so that none is lost."""
    for path, suffixes in ((board, [".json"]), (picture, [".png", ".svg"])):
        if path is not None and path.suffix.lower() not in suffixes:
            raise InputError(f"{path} must end in {' or '.join(suffixes)}")
    output = Output(f"boards {command}", force)
    output.check(board, picture)
    return output


def _save(output: Output, files: dict[Path, bytes]) -> None:
    output.write(files)
    for path in files:
        print(f"Saved {path}", file=sys.stderr)


def _print_board(board: Board, reading: str = "") -> None:
    from dicefort.envs.fortify.boards.board import size_in_words
    from dicefort.envs.fortify.text_map import text_map
    from dicefort.evaluation.reports.tables import print_sections

    title = f"{board.name}: {size_in_words(board)}, dead ends: {_facts(board)['dead_ends']}"
    drawn = ["Too large for a terminal; `boards show BOARD --picture FILE.png` draws it."]
    if len(board.nodes) <= _MOST_NODES_PRINTED:
        drawn = text_map(board, {})
    how = [f"Read as {reading}"] if reading else []
    print_sections([title, *how, "", *drawn])


def _print_improvement(old: Board, result: Improvement, is_drawn: bool) -> None:
    from dicefort.envs.fortify.cuts import MOST_STALLS
    from dicefort.envs.fortify.text_map import fits_terminal, text_map
    from dicefort.evaluation.reports import boards as reports
    from dicefort.evaluation.reports.tables import Table, print_sections

    new, cuts, before, _, faults = result
    sections: list[Table | str] = []
    if cuts and fits_terminal(old):
        sections += ["Before", "", *text_map(old, {}), "", "After", "", *text_map(new, {})]
    elif cuts and not is_drawn:
        sections.append("Too large for a terminal; --picture FILE.png draws it before and after.")
    for found in before:
        sections += reports.camp_tables(found, f"before, {found.players} players")
    if cuts:
        sections.append(Table("Lines cut", ["From", "To"], cuts, text_columns=2))
    sections += [reports.improvement_table(result), reports.KEY]
    stalled = [each.survey for each in before if each.survey.truncation_rate >= MOST_STALLS]
    if stalled and stalled[0].advice:
        sections.append(f"The board can also stay whole. {stalled[0].advice}")
    done = f"{len(cuts):,} of {len(old.edges):,} lines"
    if not faults:
        verdict = f"Cut {done}" if cuts else "No line needs cutting"
        sections.append(f"{verdict}: games end, and no seat is clearly unfair.")
    else:
        saved = f"The nearest board, with {done} cut, is saved" if cuts else "Nothing is saved"
        sections.append(
            f"Could not cure this board: {'; '.join(faults)}. {saved}. "
            "Try fewer --keep lines, fewer numbers of --players, or more --effort."
        )
    print_sections(sections)
