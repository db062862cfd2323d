"""`dicefort export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dicefort.cli import options
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

if TYPE_CHECKING:
    from dicefort.agents.base import Agent

commands = typer.Typer()

_MAX_TURNS = 1000
_FEWEST_GAMES, _MOST_GAMES = 12, 100
_GAMES_BY_ACTIONS = 6000
"""A move costs more on a larger board, so fewer games are played there."""


@commands.command()
@options.with_variant
def export(
    agent: Annotated[
        str,
        typer.Argument(
            help="The agent to export: pretrained, or a folder or checkpoint that training wrote."
        ),
    ],
    onnx: Annotated[
        Path | None,
        typer.Option(
            "--onnx",
            metavar="FILE",
            help="Write an ONNX model to this .onnx file, with a JSON description beside it.",
        ),
    ] = None,
    web: Annotated[
        Path | None,
        typer.Option(
            "--web",
            metavar="DIR",
            help="Write a JavaScript module into this folder, with a page on which to play against "
            "it.",
        ),
    ] = None,
    title: Annotated[
        str | None,
        typer.Option("--title", help="With --web, the page's title. Default: the game's name."),
    ] = None,
    flip_y: Annotated[
        bool,
        typer.Option(
            "--flip-y",
            help="With --web, turn the map over. Use this if it comes out upside down.",
        ),
    ] = False,
    game: options.GameName = None,
    variant: options.Variant = options.NO_FLAGS,
    force: options.Force = False,
) -> None:
    """Export a trained agent, to play without Python.

    Give --web for JavaScript, --onnx for an ONNX model, or both.
    """
    if not (onnx or web):
        raise InputError("say where to write: --web DIR, --onnx FILE, or both")
    if (title is not None or flip_y) and not web:
        raise InputError("--title and --flip-y change the page, so they need --web DIR")
    if onnx and onnx.suffix.lower() != ".onnx":
        raise InputError(f"the file's name must end in .onnx, unlike {onnx}")
    from dicefort.agents.specs import game_of, load_agent

    base = game or game_of(agent, options=variant)
    chosen = options.select_game(base, variant)
    loose, in_folder = Output("export", force), Output("export", force, web)

    # Nothing is written until both forms have been checked and made.
    if web:
        from dicefort.play.web_export import web_files, web_names
        from dicefort.play.web_export.boards import remarks_on_map

        in_folder.check(*web_names(chosen))
    if onnx:
        from dicefort.agents.formats.export import onnx_files, onnx_paths, plays_any_board

        loose.check(*onnx_paths(onnx))
        if web and any(web.resolve().is_relative_to(path.resolve()) for path in onnx_paths(onnx)):
            raise InputError(f"{web} is named for two outputs; give each its own name")
    player = load_agent(agent, chosen)
    module = web_files(agent, player, title, flip_y) if web else {}
    model = onnx_files(player, onnx) if onnx else {}

    if web:
        in_folder.write(module)
        print(f"Wrote {web / 'agent.js'}, which plays {chosen}.")
        for remark in remarks_on_map(chosen, flip_y):
            print(remark)
        print("To play against it at http://127.0.0.1:8000, run:")
        print(f'  python -m http.server --bind 127.0.0.1 --directory "{web}"')
        if not chosen.fair_dice:
            print("Its page rolls fair dice. Your own game can roll loaded ones.")
    if onnx:
        loose.write(model)
        played = f"{chosen.name} on any board" if plays_any_board(player) else chosen
        print(f"Wrote {onnx}, which plays {played}, and its description, {onnx}.json.")
    print(*_how_games_go(player), sep="\n")


def _how_games_go(player: "Agent") -> list[str]:
    import numpy as np

    from dicefort.envs.core.words import advice_on_stalls

    game = player.game
    games = min(max(_GAMES_BY_ACTIONS // game.num_actions, _FEWEST_GAMES), _MOST_GAMES)
    batch, unfinished = game.batch(games, 0, max_turns=_MAX_TURNS, restart=False), 0
    while len(rows := np.flatnonzero(batch.to_move >= 0)):
        unfinished += int(batch.step(player.act(batch, rows), rows)[2].sum())
    median = np.median(batch.turns)
    length = f"{median:,.0f} turns{' or more' * (2 * unfinished >= games)}"
    return [
        f"In {games} games against itself, {unfinished / games:.0%} were unfinished after "
        f"{_MAX_TURNS:,} turns. The median game took {length}.",
        *advice_on_stalls(game, unfinished / games, _MAX_TURNS),
    ]
