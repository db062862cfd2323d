"""`dicefort export`."""

from pathlib import Path
from typing import Annotated

import typer

from dicefort.cli import options
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

commands = typer.Typer()


@commands.command()
@options.with_variant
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
    variant: options.Variant = options.NO_FLAGS,
    force: options.Force = False,
) -> None:
    """Export a network to JavaScript or ONNX, to play without Python."""
    if not (onnx or web):
        raise InputError("say where to write: --web DIR, --onnx FILE, or both")
    if onnx and onnx.suffix.lower() != ".onnx":
        raise InputError(f"the file's name must end in .onnx, unlike {onnx}")
    from dicefort.agents.specs import game_of, load_agent

    base = game or game_of(agent, options=variant)
    chosen = options.select_game(base, variant)
    loose, in_folder = Output("export", force), Output("export", force, web)

    # Nothing is written until both forms have been checked and made.
    if web:
        from dicefort.play.web_export import web_files, web_names

        in_folder.check(*web_names(chosen))
    if onnx:
        from dicefort.agents.formats.export import onnx_files, onnx_paths

        loose.check(*onnx_paths(onnx))
        if web and any(web.resolve().is_relative_to(path.resolve()) for path in onnx_paths(onnx)):
            raise InputError(f"{web} is named for two outputs; give each its own name")
    player = load_agent(agent, chosen)
    module = web_files(player) if web else {}
    model = onnx_files(player, onnx) if onnx else {}

    if web:
        in_folder.write(module)
        print(f"Wrote {web / 'agent.js'}, which plays {chosen}. To play against it, run:")
        print(f'  python -m http.server --bind 127.0.0.1 --directory "{web}"')
        if not chosen.fair_dice:
            print("Its page rolls fair dice. Your own game can roll loaded ones.")
    if onnx:
        loose.write(model)
        print(f"Wrote {onnx}, which plays {chosen}, and its description, {onnx}.json.")
