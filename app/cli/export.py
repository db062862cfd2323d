"""`dicefort export`."""

from pathlib import Path
from typing import Annotated

import typer

import dicefort
from dicefort.cli import options
from dicefort.support.errors import InputError

commands = typer.Typer()


@commands.command()
def export(
    agent: Annotated[str, typer.Argument(help="A run folder, a checkpoint, or pretrained.")],
    onnx: Annotated[
        Path | None, typer.Option("--onnx", metavar="FILE", help="Write an ONNX file.")
    ] = None,
    web: Annotated[
        Path | None,
        typer.Option("--web", metavar="DIR", help="Write a JavaScript module, and a page to play."),
    ] = None,
    game: options.GameName = None,
    players: options.Players = None,
    teams: options.Teams = None,
    board: options.BoardName = None,
    gambling: options.Gambling = False,
    force: Annotated[
        bool, typer.Option("--force", help="--web: also replace files that are not an export's.")
    ] = False,
) -> None:
    """Export a network to JavaScript or ONNX, to play without Python."""
    if not (onnx or web):
        raise InputError("say where to write: --web DIR, --onnx FILE, or both")
    if onnx and onnx.suffix.lower() != ".onnx":
        raise InputError(f"the file's name must end in .onnx, unlike {onnx}")
    chosen = options.select_game(game, players, teams, board, gambling, agent)
    if web:
        from dicefort.play.web_export import export_web

        export_web(agent, web, chosen, force=force)
        print(f"Wrote {web / 'agent.js'}, which plays {chosen}. To play against it, run:")
        print(f'  python -m http.server --bind 127.0.0.1 --directory "{web}"')
    if onnx:
        dicefort.export_onnx(agent, onnx, chosen)
        print(f"Wrote {onnx}, which plays {chosen}, and its description, {onnx}.json.")
