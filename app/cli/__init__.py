"""The command line. Commands import what they need when they run, so `--help` is instant."""

import io
import sys
import warnings
from typing import Annotated, Any

import typer

import dicefort
from dicefort.cli import boards, export, matches, play, replay, solve, sweep, train

BAD_INPUT = 2
_PYTHONS_FORMAT = warnings.formatwarning

app = typer.Typer(
    help="Train, evaluate and play agents for the dice games Fortress and Fortify.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(boards.boards, name="boards")
for module in train, matches, sweep, solve, play, replay, export:
    app.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"dicefort {dicefort.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    modules: Annotated[
        list[str] | None,
        typer.Option("--import", metavar="MODULE", help="Import a module that registers a game."),
    ] = None,
) -> None:
    for name in modules or []:
        from dicefort.agents.external import import_object

        import_object(f"{name}:__name__")


def _format_warning(message: Warning | str, category: type[Warning], *place: Any) -> str:
    """What is meant for users, such as a doubt about their file, needs no line of our source."""
    if category is UserWarning:
        return f"warning: {message}\n"
    return _PYTHONS_FORMAT(message, category, *place)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the output's encoding lacks, as on Windows, must not fail finished work.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = _format_warning  # type: ignore[assignment]
    try:
        app(arguments, prog_name="dicefort")
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"error: {str(error) or type(error).__name__}", file=sys.stderr)
        raise SystemExit(BAD_INPUT) from None
    finally:
        warnings.formatwarning = _PYTHONS_FORMAT
