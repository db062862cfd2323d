"""The commands that play matches: `evaluate`, `tournament` and `exploit`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

import dicefort
from dicefort.cli import options
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

_AGAINST_HELP = (
    "The agent that plays the other sides. Repeat the flag to give each side its own, "
    "in turn order. Default: random."
)

LuckBy = Annotated[
    str | None,
    typer.Option(
        "--luck-by",
        metavar="AGENT",
        help="Estimate the luck of the dice with this agent, such as pretrained. Default: "
        "exact values if the game can be solved, or else heuristic.",
    ),
]
HtmlReport = Annotated[
    Path | None,
    typer.Option(
        "--report",
        metavar="FILE.html",
        dir_okay=False,
        help="Also write the result as a web page, with plots.",
    ),
]
CsvReport = Annotated[
    Path | None,
    typer.Option(
        "--csv", metavar="FILE.csv", dir_okay=False, help="Also write the result as a spreadsheet."
    ),
]

commands = typer.Typer()


@commands.command()
@options.with_variant
def evaluate(
    agent: options.AgentSpec,
    game: options.GameName = None,
    against: Annotated[
        list[str] | None, typer.Option("--against", metavar="AGENT", help=_AGAINST_HELP)
    ] = None,
    games: Annotated[
        int,
        typer.Option(
            "--games",
            help="How many games to play. It is rounded up, so that the agent plays each side "
            "equally often.",
        ),
    ] = 10_000,
    variant: options.Variant = options.NO_FLAGS,
    seed: options.Seed = 0,
    max_turns: options.MaxTurns = 1000,
    luck: Annotated[
        bool | None,
        typer.Option(
            "--luck/--no-luck",
            help="Also give results with the luck of the dice taken out, which are more precise. "
            "Default: on, unless the dice are loaded.",
        ),
    ] = None,
    luck_by: LuckBy = None,
    blunders: Annotated[
        int,
        typer.Option(
            "--blunders",
            help="In a game that can be solved, how many of the agent's worst moves to list.",
        ),
    ] = 5,
    exploitability: Annotated[
        bool,
        typer.Option(
            "--exploitability",
            help="In a game that can be solved, also find what the best possible opponent wins "
            "against the agent. This is slow.",
        ),
    ] = False,
    replays: Annotated[
        Path | None,
        typer.Option("--replays", metavar="DIR", help="Save some of the games in this folder."),
    ] = None,
    replay_kind: Annotated[
        str,
        typer.Option(
            "--replay-kind",
            help="Which games to save: any, wins, losses, or truncated (stopped by --max-turns).",
        ),
    ] = "any",
    replay_count: Annotated[
        int, typer.Option("--replay-count", help="How many games to save.")
    ] = 10,
    as_json: options.AsJson = False,
    report: HtmlReport = None,
    csv: CsvReport = None,
    force: options.Force = False,
) -> None:
    """Measure how well an agent plays against others.

    The agent plays each side in turn, on the same dice. Its score is the share of games that it
    wins. The sides that are left in an unfinished game share it equally.
    """
    from dicefort.evaluation.recording import Recorder
    from dicefort.evaluation.reports import matches

    output = _checked_output("evaluate", force, report, csv, replays)
    recorder = Recorder(replays, replay_kind, replay_count, output) if replays else None
    others = against or ["random"]
    with options.working("playing") as on_progress:
        result = dicefort.evaluate(
            agent,
            options.select_game(game, variant, agent, *others),
            others if len(others) > 1 else others[0],
            games,
            seed,
            _choose_luck(luck, luck_by),
            max_turns,
            blunders=blunders,
            exploitability=exploitability,
            replays=recorder,
            on_progress=on_progress,
        )
    _present(result, matches, as_json, report, csv, recorder.save if recorder else output.write)


@commands.command()
@options.with_variant
def tournament(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help=f"The agents to rate. {options.AGENT_HELP} A sweep's folder enters the agents "
            "that it kept.",
        ),
    ],
    game: options.GameName = None,
    games: Annotated[int, typer.Option("--games", help="How many games each match has.")] = 2000,
    variant: options.Variant = options.NO_FLAGS,
    seed: options.Seed = 0,
    max_turns: options.MaxTurns = 1000,
    luck: Annotated[
        bool | None,
        typer.Option(
            "--luck/--no-luck",
            help="Take the luck of the dice out of the scores before rating them. Default: off.",
        ),
    ] = None,
    luck_by: LuckBy = None,
    checkpoints: Annotated[
        int,
        typer.Option(
            "--checkpoints",
            help="The most checkpoints that each run folder enters. With 0, just its best.",
        ),
    ] = 10,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="DIR",
            file_okay=False,
            help="Keep finished matches in this folder, so that a second run need not play them "
            "again.",
        ),
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
    report: HtmlReport = None,
    csv: CsvReport = None,
    force: options.Force = False,
) -> None:
    """Rate agents by playing each against every other.

    Ratings are Elo points above random play, which always takes part. A run folder enters several
    of its checkpoints, so the ratings show how its training went.
    """
    from dicefort.evaluation.reports import standings
    from dicefort.evaluation.reports.tables import printable

    output = _checked_output("tournament", force, report, csv, out)
    with options.working("playing matches") as on_progress:
        entrants, task = _with_sweeps_opened(agents, game)
        result = dicefort.tournament(
            entrants,
            options.select_game(task, variant, *agents),
            games,
            seed,
            _choose_luck(luck, luck_by) or False,
            max_turns,
            checkpoints=checkpoints,
            out=out,
            workers=workers,
            scheduler=scheduler,
            on_progress=on_progress,
        )
    _present(result, standings, as_json, report, csv, output.write)
    for failure in result.failures:
        typer.echo(printable(f"error: {failure}"), err=True)
    if result.failures:
        raise typer.Exit(options.SOME_JOBS_FAILED)


@commands.command()
@options.with_variant
def exploit(
    agent: options.AgentSpec,
    game: options.GameName = None,
    variant: options.Variant = options.NO_FLAGS,
    seed: options.Seed = 0,
    learn: Annotated[
        bool,
        typer.Option(
            "--learn", help="Look for a response by training, even if the game can be solved."
        ),
    ] = False,
    seconds: Annotated[
        int,
        typer.Option(
            "--seconds",
            help="About how long to look for a response. An exact result ignores this.",
        ),
    ] = 120,
    steps: Annotated[
        int | None,
        typer.Option(
            "--steps",
            help="Train the response for this many decisions, in place of --seconds. The result is "
            "then repeatable.",
        ),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure how much an opponent can win by aiming at an agent.

    A response is an opponent made to beat this one agent. If the game is small enough to solve,
    this finds the best response exactly. Otherwise it looks for one by training and by search, so a
    better one may exist.
    """
    from dicefort.evaluation.reports.tables import print_sections

    task = "looking for a response"
    if not sys.stderr.isatty():  # A log gets its first line of progress only after a while.
        print(f"dicefort: {task}", file=sys.stderr)
    with options.working(task) as on_progress:
        chosen = options.select_game(game, variant, agent)
        found = dicefort.exploit(
            agent, chosen, seed, learn=learn, seconds=seconds, steps=steps, on_progress=on_progress
        )
    if as_json:
        print(json.dumps(found.to_json(), allow_nan=False))
    else:
        print_sections([f"{found.agent} in {chosen}", *found.summary()])


def _with_sweeps_opened(agents: list[str], game: str | None) -> tuple[Any, Any]:
    """The entrants and the game. A sweep's folder stands for the agents that it kept."""
    from dicefort.agents.specs import AGENT_NAMES
    from dicefort.suite.sweeps.folders import is_sweep_folder, kept_agents

    sweeps = [each for each in agents if each not in AGENT_NAMES and is_sweep_folder(each)]
    if not sweeps:
        return agents, game
    entrants, games = {each: each for each in agents if each not in sweeps}, set()
    for folder in sweeps:
        played, kept = kept_agents(folder, game)
        games.add(played)
        prefix = f"{folder}: " if len(sweeps) > 1 else ""
        entrants |= {prefix + name: spec for name, spec in kept.items()}
    if len(games) > 1:
        raise InputError("these sweeps were on different games, so their agents cannot meet")
    return entrants, games.pop()


def _choose_luck(wanted: bool | None, judge: str | None) -> object:
    """The `luck` argument that `--luck`, `--no-luck` and `--luck-by` ask for."""
    if wanted is False and judge is not None:
        raise InputError("give --no-luck or --luck-by, not both")
    return wanted if judge is None else judge


def _checked_output(
    command: str, force: bool, html: Path | None, csv: Path | None, folder: Path | None
) -> Output:
    """Refuse, before any game is played, the reports that could not be written after them."""
    output = Output(command, force)
    for path, suffixes in ((html, (".html", ".htm")), (csv, (".csv",))):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"the name of the report {path} must end in {suffixes[0]}")
        if path and folder and folder.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{path} is named for a report and a folder; give each its own name")
    output.check(html, csv)
    for path in filter(None, (html, csv)):
        path.parent.mkdir(parents=True, exist_ok=True)
    return output


def _present(
    result: Any,
    report: ModuleType,
    as_json: bool,
    html: Path | None,
    csv: Path | None,
    write: Callable[[dict[Path, str]], None],
) -> None:
    """Print a result and write its files, with its module of `evaluation.reports`."""
    from dicefort.evaluation.reports.tables import csv_text, print_sections

    try:  # The result is printed even if a file cannot be written.
        files = {html: report.page(result)} if html else {}
        write(files | ({csv: csv_text(report.records(result))} if csv else {}))
    finally:
        if as_json:
            print(json.dumps(result.to_json(), allow_nan=False))
        else:
            print_sections([report.title(result), *report.sections(result)])
