"""`dicefort export`."""

from pathlib import Path
from typing import Annotated

import typer

import dicefort
from dicefort.cli import options

commands = typer.Typer()


@commands.command()
def export(
    agent: Annotated[str, typer.Argument(help="A run folder, a checkpoint, or pretrained.")],
    onnx: Annotated[Path, typer.Option("--onnx", metavar="FILE", help="The file to write.")],
    game: options.GameName = None,
    players: options.Players = None,
    teams: options.Teams = None,
    board: options.BoardName = None,
    gambling: options.Gambling = False,
) -> None:
    """Export a network to ONNX, to play without Python."""
    if onnx.suffix.lower() != ".onnx":
        raise ValueError(f"the file's name must end in .onnx, unlike {onnx}")
    chosen = options.select_game(game, players, teams, board, gambling, agent)
    dicefort.export_onnx(agent, onnx, chosen)
    print(f"Wrote {onnx}, which plays {chosen}.")
