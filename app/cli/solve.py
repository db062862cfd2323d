"""`dicefort solve`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dicefort
from dicefort.cli import options
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.agents.solvers import Solution

FORMAT_VERSION = 1

commands = typer.Typer()


@commands.command()
@options.with_variant
def solve(
    game: Annotated[str, typer.Argument(metavar="GAME", help=options.GAME_HELP)],
    variant: options.Variant = options.NO_FLAGS,
    position: Annotated[
        str | None,
        typer.Option(
            "--position",
            metavar="JSON",
            help=f"Also show the value of each move in this position. {options.POSITION_HELP}",
        ),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Solve a small two-player game exactly.

    It works out the value of every position under perfect play, and keeps them on disk. The agent
    called "perfect" plays by those values.
    """
    chosen = options.select_game(game, variant)
    state = None if position is None else chosen.from_position(_parse(position))
    solution = dicefort.solve(chosen)
    findings = solution.findings()
    result = {
        "format_version": FORMAT_VERSION,
        "game": chosen.name,
        "options": chosen.options,
        "table": solution.path and str(solution.path),
        "positions": solution.positions,
        **findings,
    }
    if state is not None:
        ranked = sorted(solution.action_values(state).items(), key=lambda move: -move[1])
        result["value"] = solution.value(state)
        result["moves"] = [
            {"action": action, "move": chosen.describe(action), "value": value}
            for action, value in ranked
        ]
    if as_json:
        print(json.dumps(result, allow_nan=False))
    else:
        _print(solution, findings, result)


def _parse(position: str) -> object:
    try:
        return json.loads(position)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--position is not JSON: {error}") from None


def _print(solution: "Solution", findings: dict[str, Any], result: dict[str, Any]) -> None:
    from dicefort.evaluation.reports.tables import Table, print_sections

    facts, tables = [["Positions, as the mover sees them", f"{solution.positions:,}"]], []
    for key, found in findings.items():
        label, form, column = solution.labels.get(key, (key, "{}", None))
        if column:
            rows = [[name, form.format(value)] for name, value in found.items()]
            tables.append(Table(label, [column, "Expected reward"], rows))
        else:
            facts.append([label, form.format(found)])
    if "moves" in result:
        value = f"{result['value']:+.6f}"
        facts.append(["The mover's expected reward in the given position", value])
        rows = [[move["move"], f"{move['value']:+.6f}"] for move in result["moves"]]
        tables = [Table("Moves in the given position", ["Move", "Expected reward"], rows)]
    tables.insert(0, Table(f"Perfect play in {solution.game}", ["Finding", "Value"], facts))
    stored = f"The table is in {result['table']}" if result["table"] else "The table is not stored."
    print_sections([*tables, stored])
