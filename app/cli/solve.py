"""`dicefort solve`."""

import json
from typing import Annotated, Any

import typer

import dicefort
from dicefort.cli import options

FORMAT_VERSION = 1

_FINDINGS = {
    "positions": ("Positions, as the mover sees them", "{:,}"),
    "first_mover_wins": ("The first mover wins", "{:.4%}"),
    "first_mover_is_favourite": ("Openings that favour the first mover", "{:.2%}"),
    "positions_certainly_lost": ("Positions that the mover is sure to lose", "{:,}"),
    "buffing_your_assassin_positions": ("Buffing your assassin: positions", "{:,}"),
    "buffing_your_assassin_best_chance": ("Buffing your assassin: best chance to win", "{:.2%}"),
    "first_mover_stake": ("The first mover's mean stake", "{:.4f}"),
    "second_mover_stake": ("The second mover's mean stake", "{:.4f}"),
    "first_mover_net_coins": ("The first mover's net coins", "{:+.4f}"),
    "first_mover_net_coins_at_equal_stakes": ("The same, had each paid half the pot", "{:+.4f}"),
    "first_placer_value": ("The first placer's expected reward", "{:+.6f}"),
    "value": ("The mover's expected reward in the given position", "{:+.6f}"),
}


def solve(
    game: Annotated[str, typer.Argument(metavar="GAME", help=options.GAME_HELP)],
    players: options.Players = None,
    teams: options.Teams = None,
    board: options.BoardName = None,
    gambling: options.Gambling = False,
    position: Annotated[
        str | None,
        typer.Option("--position", metavar="JSON", help="Also value each move of this position."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Solve a two-player game exactly, and keep its table for later."""
    chosen = options.select_game(game, players, teams, board, gambling)
    state = None if position is None else chosen.from_position(_parse(position))
    solution = dicefort.solve(chosen)
    result = {
        "format_version": FORMAT_VERSION,
        "game": chosen.name,
        "options": chosen.options,
        "table": solution.path and str(solution.path),
        "positions": solution.positions,
        **solution.findings(),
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
        _print(f"Perfect play in {chosen}", result)


def _parse(position: str) -> object:
    try:
        return json.loads(position)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"--position is not JSON: {error}") from None


def _print(title: str, result: dict[str, Any]) -> None:
    from dicefort.evaluation.reports.tables import Table, print_sections

    rows = [
        [label, form.format(result[key])]
        for key, (label, form) in _FINDINGS.items()
        if key in result
    ]
    tables = [Table(title, ["Finding", "Value"], rows)]
    if "moves" in result:
        rows = [[move["move"], f"{move['value']:+.6f}"] for move in result["moves"]]
        tables.append(Table("Moves in the given position", ["Move", "Expected reward"], rows))
    elif "first_placements" in result:
        rows = [[node, f"{value:+.6f}"] for node, value in result["first_placements"].items()]
        tables.append(Table("Where to place first", ["Node", "Expected reward"], rows))
    stored = f"The table is in {result['table']}" if result["table"] else "The table is not stored."
    print_sections([*tables, stored])
