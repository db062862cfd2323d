"""`dicefort move` and `dicefort serve`."""

import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from dicefort.cli import options
from dicefort.support.errors import InputError

USUAL_PORT = 8643

commands = typer.Typer()


@commands.command()
@options.with_variant
def move(
    agent: options.AgentSpec,
    position: Annotated[
        str,
        typer.Option(
            metavar="JSON|FILE|-",
            help="The position itself, a file that holds it, or - to read standard input. "
            + options.POSITION_HELP,
        ),
    ],
    game: options.GameName = None,
    variant: options.Variant = options.NO_FLAGS,
    level: Annotated[
        str | None,
        typer.Option(
            help="How well the agent plays: easy, medium, hard, or expert, which is its full "
            "strength."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fix the agent's random choices.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Ask an agent for its move in one position."""
    from dicefort.envs.core.registry import game_with
    from dicefort.evaluation.reports.tables import Table, print_sections
    from dicefort.play.answers import answer, game_shown_by, load_at_level, read_json, read_position
    from dicefort.play.roster import Roster

    given = read_json(_content(position), "the position")
    base = game or Roster([agent]).guests.get(agent) or game_shown_by(given, variant)
    chosen = game_with(base, variant)
    state = read_position(chosen, given)
    with redirect_stdout(sys.stderr):
        found = answer(load_at_level(agent, chosen, level), state, seed)
    if as_json:
        return print(json.dumps(found.model_dump()))
    form = "+z.4f" if found.value_kind == "reward" else ".4f"
    rows = [
        [each.text + " (wins)" * each.wins, str(each.action), format(each.value, form)]
        for each in found.moves
    ]
    table = Table(f"Moves in {found.game}", ["move", "action", found.value_kind], rows)
    return print_sections([f"{found.text} (action {found.action})", table])


@commands.command()
@options.with_variant
def serve(
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help=f"The agents to serve. {options.AGENT_HELP}"),
    ],
    game: options.GameName = None,
    variant: options.Variant = options.NO_FLAGS,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            help="Let web pages from this origin, such as http://localhost:5173, call the service. "
            "Repeat the flag for more.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(help=f"The port to listen on. Default: {USUAL_PORT}, or else a free one."),
    ] = None,
) -> None:
    """Serve agents' moves over HTTP, to this machine only.

    POST a position to /api/move to get a move. The page /docs describes the requests.
    """
    from dicefort.envs.core.registry import game_taking, game_with
    from dicefort.support.checks import import_extra

    import_extra("fastapi", "play")
    import_extra("uvicorn", "play")
    from dicefort.play import launch
    from dicefort.play.roster import Roster
    from dicefort.play.service import create_app

    own, served = Roster(agents).guests, {}
    for spec in agents:
        base = game or own.get(spec) or (game_taking(variant) if variant else None)
        served[spec] = game_with(base, variant) if base else None
    with redirect_stdout(sys.stderr):
        app = create_app(served, allow_origin or ())
    with launch.listen(port, USUAL_PORT) as listener:
        launch.serve(app, listener, browser=False, what="The move service")


def _content(position: str) -> bytes:
    if position == "-":
        return sys.stdin.buffer.read()
    if os.path.exists(position):  # noqa: PTH110  (Path's raises on names that are too long)
        return Path(position).read_bytes()
    if not position.lstrip(" \t\r\n'").startswith(("{", "[")):
        raise InputError(f"--position is neither a JSON object nor a file: {position[:100]!r}")
    return os.fsencode(position)
