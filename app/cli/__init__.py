"""The command line. Commands import what they need when they run, so `--help` is instant."""

import errno
import io
import signal
import sys
import traceback
import warnings
from contextlib import redirect_stdout
from typing import Annotated, Any, TextIO

import typer
from typer.core import TyperGroup

import dicefort
from dicefort.cli import boards, export, matches, play, replay, serve, solve, sweep, train
from dicefort.support.errors import PYTHONS_FORMAT, InputError, format_warning

BAD_INPUT = 2
_SHOWN_BRIEFLY = (InputError, OSError, ImportError, MemoryError)


class _Commands(TyperGroup):
    """Commands end by returning or by `typer.Exit`, so a `SystemExit` is someone else's."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except _SHOWN_BRIEFLY:
            if ctx.params["show_traceback"]:
                traceback.print_exc()
            raise
        except SystemExit as stop:
            if stop.code in [128 + number for number in signal.Signals]:
                raise
            caller = traceback.extract_tb(stop.__traceback__)[-1]
            raise InputError(
                f"{caller.name}, in {caller.filename} at line {caller.lineno}, "
                f"called sys.exit({stop.code!r}) before the command had finished"
            ) from stop


class _Pipe(io.FileIO):
    """Once its reader has gone, as after `| head`, it drops what is written. The work goes on."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second.
                raise
            return len(data)


app = typer.Typer(
    cls=_Commands,
    help="Train, evaluate and play agents for the dice games Fortress and Fortify. Add "
    "--help after a command to see what it takes.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(boards.boards, name="boards")
for module in train, matches, sweep, solve, play, replay, export, serve:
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
        typer.Option(
            "--import",
            metavar="MODULE",
            help="Import this Python module first, so that it can register a game of your own.",
        ),
    ] = None,
    show_traceback: Annotated[
        bool, typer.Option("--traceback", help="If there is an error, show Python's traceback too.")
    ] = False,
) -> None:
    for name in modules or []:
        from dicefort.agents.external import import_object

        with redirect_stdout(sys.stderr):  # A user's module may print.
            import_object(f"{name}:__name__")


def _unfailing(stream: TextIO) -> TextIO:
    """Neither a closed pipe nor a name that the encoding lacks may fail finished work."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.reconfigure(errors="backslashreplace")
    if stream not in (sys.__stdout__, sys.__stderr__) or stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)


def main(arguments: list[str] | None = None) -> None:
    sys.stdout, sys.stderr = _unfailing(sys.stdout), _unfailing(sys.stderr)
    warnings.formatwarning = format_warning  # type: ignore[assignment]
    try:
        app(arguments, prog_name="dicefort")
    except _SHOWN_BRIEFLY as error:
        print(f"error: {str(error) or type(error).__name__}", file=sys.stderr)
        raise SystemExit(BAD_INPUT) from None
    finally:
        warnings.formatwarning = PYTHONS_FORMAT
