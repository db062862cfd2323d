"""`dicefort play`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dicefort.cli import options
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.play.table import Table

_AGENT_HELP = (
    "Your opponent: random, easy, medium, hard, expert, perfect, a run folder, or any agent that "
    "`dicefort evaluate` takes. Repeat the flag for further seats. Default: medium."
)

commands = typer.Typer()


@commands.command()
@options.with_variant
def play(
    game: Annotated[str | None, typer.Argument(help=options.GAME_HELP)] = None,
    variant: options.Variant = options.NO_FLAGS,
    agent: Annotated[
        list[str] | None, typer.Option("--agent", "--against", metavar="AGENT", help=_AGENT_HELP)
    ] = None,
    people: Annotated[
        int, typer.Option(help="How many of the players are people. Give 0 to watch agents play.")
    ] = 1,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Open a saved game, and carry it on.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Fix the dice and the agents' random choices.")
    ] = None,
    terminal: Annotated[
        bool, typer.Option("--terminal", help="Play in this terminal, and not in a browser.")
    ] = False,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="With --terminal, save the game in this file after every move."
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            help="The port on which to serve the page. Default: 8642, or else a free one."
        ),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the page's address, but do not open it.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="With --save, replace the file if it exists.")
    ] = False,
) -> None:
    """Play against agents or people, in a browser or terminal."""
    from dicefort.envs.core.registry import game_taking
    from dicefort.envs.core.replay import Replay
    from dicefort.play.roster import DEFAULT_LEVEL, PERSON, Roster
    from dicefort.play.table import Table, check_seatable
    from dicefort.support.checks import import_extra, whole_number

    if save and not terminal:
        raise InputError("--save goes with --terminal; the page has a Save button")
    if replay and (game or variant):
        raise InputError("a replay holds its own game, so --replay takes no game or variant")
    if seed is not None:
        whole_number("--seed", seed, 0)
    opponents = agent or [DEFAULT_LEVEL]
    roster = Roster(opponents)
    resumed = Table(Replay.load(replay), roster, seed) if replay else None
    if resumed:
        chosen, people = resumed.game, min(people, resumed.game.num_players)
    else:
        run = next((spec for spec, own in roster.guests.items() if own), None)
        name = game or (None if run else game_taking(variant))
        chosen = options.select_game(name, variant, run)
    seats = [PERSON] * whole_number("--people", people, 0, chosen.num_players)
    seats = (seats + opponents + opponents[-1:] * chosen.num_players)[: chosen.num_players]
    for spec in agent or ():
        if spec != PERSON:  # To refuse a bad one at once.
            check_seatable(roster.agent(spec, roster.guests.get(spec) or chosen, 0))
    if terminal:
        return _in_terminal(resumed or Table.deal(chosen, seats, roster, seed), save, force)

    import_extra("fastapi", "play")
    import_extra("uvicorn", "play")
    from dicefort.play import launch
    from dicefort.play.room import Room, check_replay_fits
    from dicefort.play.server import create_app

    room, page = Room(), ""
    if resumed:
        check_replay_fits(resumed.replay)
        page = f"#{room.add(resumed).id}"
    app = create_app(chosen, seats, roster, seed, room)
    with launch.listen(port) as listener:
        return launch.serve(app, listener, not no_browser, page)


def _in_terminal(table: Table, save: Path | None, force: bool) -> None:
    from dicefort.play.terminal import play_in_terminal
    from dicefort.support.outputs import Output

    if not save:
        return play_in_terminal(table)
    # If it cannot be written, say so before the game, not after.
    Output("play", force, is_repeatable=False).write({save: table.replay.dumps()})
    try:
        return play_in_terminal(table, lambda: table.replay.save(save, force=True))
    finally:
        table.replay.save(save, force=True)  # Ctrl-C may have come between a move and its saving.
        print(f"Saved {save}.")
