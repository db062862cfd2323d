"""`dicefort evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import dicefort
from dicefort.cli import options, reporting


def evaluate(
    agent: Annotated[str, typer.Argument(help="An agent spec, run folder or checkpoint.")],
    game: options.GameName = None,
    against: Annotated[
        str, typer.Option("--against", metavar="AGENT", help="Who plays the other sides.")
    ] = "random",
    games: Annotated[
        int, typer.Option("--games", help="Rounded up to whole rotations of the seats.")
    ] = 10_000,
    players: options.Players = None,
    teams: options.Teams = None,
    board: options.BoardName = None,
    gambling: options.Gambling = False,
    seed: options.Seed = 0,
    max_turns: reporting.MaxTurns = 1000,
    luck: Annotated[
        bool | None,
        typer.Option("--luck/--no-luck", help="Also adjust for luck. On if the dice are fair."),
    ] = None,
    luck_by: reporting.LuckBy = None,
    blunders: Annotated[
        int, typer.Option("--blunders", help="Solved games: how many of the worst moves to list.")
    ] = 5,
    exploitability: Annotated[
        bool, typer.Option("--exploitability", help="Solved games: find a best response. Slow.")
    ] = False,
    replays: Annotated[
        Path | None, typer.Option("--replays", metavar="DIR", help="Save some games here.")
    ] = None,
    replay_kind: Annotated[
        str, typer.Option("--replay-kind", help="Which to save: any, wins, losses or truncated.")
    ] = "any",
    replay_count: Annotated[int, typer.Option("--replay-count", help="How many to save.")] = 10,
    as_json: options.AsJson = False,
    report: reporting.HtmlReport = None,
    csv: reporting.CsvReport = None,
) -> None:
    """Measure how well an agent plays against another."""
    from dicefort.evaluation.reports import matches

    reporting.check_destinations(report, csv)
    with reporting.working("playing") as on_progress:
        result = dicefort.evaluate(
            agent,
            options.select_game(game, players, teams, board, gambling, agent, against),
            against,
            games,
            seed,
            reporting.choose_luck(luck, luck_by),
            max_turns,
            blunders=blunders,
            exploitability=exploitability,
            replays=replays,
            replay_kind=replay_kind,
            replay_count=replay_count,
            on_progress=on_progress,
        )
    reporting.present(result, matches, as_json, report, csv)
