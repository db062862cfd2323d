"""`dicefort tournament`."""

from pathlib import Path
from typing import Annotated

import typer

import dicefort
from dicefort.cli import options, reporting


def tournament(
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT...", help="Specs, run folders or checkpoints.")
    ],
    game: options.GameName = None,
    games: Annotated[int, typer.Option("--games", help="The games of each match.")] = 2000,
    players: options.Players = None,
    teams: options.Teams = None,
    board: options.BoardName = None,
    gambling: options.Gambling = False,
    seed: options.Seed = 0,
    max_turns: reporting.MaxTurns = 1000,
    luck: Annotated[
        bool | None, typer.Option("--luck/--no-luck", help="Rate luck-adjusted scores. Off.")
    ] = None,
    luck_by: reporting.LuckBy = None,
    checkpoints: Annotated[
        int,
        typer.Option("--checkpoints", help="The most checkpoints of a run to enter; 0: its best."),
    ] = 10,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="DIR", file_okay=False, help="Keep matches here; a rerun skips them."
        ),
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
    report: reporting.HtmlReport = None,
    csv: reporting.CsvReport = None,
) -> None:
    """Rate agents, or a run's checkpoints, by a round robin."""
    from dicefort.evaluation.reports import standings
    from dicefort.evaluation.reports.tables import printable

    reporting.check_destinations(report, csv)
    with reporting.working("playing matches") as on_progress:
        result = dicefort.tournament(
            agents,
            options.select_game(game, players, teams, board, gambling, *agents),
            games,
            seed,
            reporting.choose_luck(luck, luck_by) or False,
            max_turns,
            checkpoints=checkpoints,
            out=out,
            workers=workers,
            scheduler=scheduler,
            on_progress=on_progress,
        )
    reporting.present(result, standings, as_json, report, csv)
    for failure in result.failures:
        typer.echo(printable(f"error: {failure}"), err=True)
    if result.failures:
        raise typer.Exit(options.SOME_JOBS_FAILED)
