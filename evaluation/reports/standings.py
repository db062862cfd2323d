"""A `Tournament` as a report."""

from collections import defaultdict
from itertools import zip_longest
from typing import TYPE_CHECKING

from dicefort.envs.core.registry import make_game
from dicefort.envs.core.words import advice_on_stalls
from dicefort.evaluation.newcomers import AgentsTable
from dicefort.evaluation.reports.matches import ENDINGS, flat, span
from dicefort.evaluation.reports.tables import Table
from dicefort.evaluation.standings import Rating, Tournament

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = dict[str, object]

_POINTS = "+z.0f"
_GAIN = "+z.3f"
_BEST_COLUMNS = ("verdict", "best_newcomer", "gain", "gain_interval_low", "gain_interval_high")
_ON_GAINS = (
    "A gain is reward a game, above what the table's own agent would get in that place. A table "
    "holds if every newcomer clearly loses there, and is beaten if one clearly gains. These "
    "intervals allow for the best newcomer having been picked."
)


def title(result: Tournament) -> str:
    return f"Tournament in {make_game(result.game, **result.options)}"


def sections(result: Tournament) -> list[Table | str]:
    tables = [_ratings_table(result), _scores_table(result)] if result.ratings else []
    return [_summary(result), *_lead(result), *tables, *_warnings(result)]


def page(result: Tournament) -> str:
    from dicefort.evaluation.reports.pages import Section, html_page
    from dicefort.evaluation.reports.plots import interval_plot, plot

    parts: list[Section] = [_summary(result), *map(str, result.failures), *_warnings(result)]
    if result.tables:
        gains = [(each.agent, each.gain, each.interval) for each in result.tables]
        heading = "The best newcomer's gain at each table, with 95% intervals"
        parts += [*_lead(result), interval_plot(heading, "reward a game", gains, 0)]
        parts.append(_newcomers_table(result))
    if result.ratings:
        axis = f"Elo points above {result.anchor}"
        rows = [(each.agent, each.rating, each.interval) for each in result.ratings]
        parts += [_ratings_table(result), interval_plot("Ratings and 95% intervals", axis, rows, 0)]
        if any(each.run for each in result.ratings):
            parts.append(plot("Ratings over training", lambda axes: _draw_runs(axes, result, axis)))
        parts += [_scores_table(result), _matches_table(result)]
    return html_page(title(result), parts)


def records(result: Tournament) -> list[Row]:
    """A row of a spreadsheet for each rated agent, with its table and its scores against others."""
    names, rows = [each.agent for each in result.ratings], []
    tables = {table.agent: table for table in result.tables}
    for name, rating in zip(names, result.to_json()["ratings"], strict=True):
        best, every = _gain_columns(tables.get(name), names) if tables else ({}, {})
        scores = {f"against {other}": result.scores[name].get(other) for other in names}
        rows.append({"agent": name} | best | flat(rating) | scores | every)
    return rows


def _gain_columns(table: AgentsTable | None, names: list[str]) -> tuple[Row, Row]:
    """The columns of the best newcomer, and of every one. A failed match leaves its cells empty."""
    best = (table.verdict, table.best_newcomer, table.gain, *table.interval) if table else ()
    gains = {each.agent: (each.gain, *each.interval) for each in table.newcomers} if table else {}
    every: Row = {}
    for name in names:
        columns = f"gain of {name}", f"low gain of {name}", f"high gain of {name}"
        every.update(zip_longest(columns, gains.get(name, ())))
    return dict(zip_longest(_BEST_COLUMNS, best)), every


def _summary(result: Tournament) -> str:
    reused = f" ({result.reused:,} kept from an earlier run)" if result.reused else ""
    truncated = sum(match["truncated"] for match in result.matches)
    adjusted = f" Scores are luck-adjusted ({result.luck})." if result.luck else ""
    return (
        f"Matches: {len(result.matches):,}{reused}, of {result.games_per_match:,} games each, "
        f"seed {result.seed}; {truncated:,} truncated at {result.max_turns:,} turns.{adjusted}"
    )


def _warnings(result: Tournament) -> list[str]:
    gains = {(each.agent, at.agent): each.gain for at in result.tables for each in at.newcomers}
    warnings = [
        f"The ratings do not rank {a} and {b}: each {'loses' if gains[a, b] < 0 else 'gains'} "
        "as the lone side at a table of the other."
        for a, b in result.unranked
    ]
    if result.unrated:
        warnings.append(f"Not rated, for lack of finished matches: {', '.join(result.unrated)}.")
    unfinished = max((match["unfinished"] for match in result.matches), default=0)
    game = make_game(result.game, **result.options)
    return warnings + advice_on_stalls(game, unfinished, result.max_turns)


def _lead(result: Tournament) -> list[Table | str]:
    rows = [
        [
            each.agent,
            each.best_newcomer,
            format(each.gain, _GAIN),
            span(each.interval, _GAIN),
            each.verdict,
        ]
        for each in result.tables
    ]
    columns = ["table of", "best newcomer", "gain", "95% interval", "verdict"]
    heading = "What a lone newcomer gains at each agent's table"
    return [Table(heading, columns, rows, text_columns=2), _ON_GAINS] if rows else []


def _newcomers_table(result: Tournament) -> Table:
    rows = [
        [table.agent, each.agent, format(each.gain, _GAIN), span(each.interval, _GAIN)]
        for table in result.tables
        for each in table.newcomers
    ]
    columns = ["table of", "newcomer", "gain", "95% interval"]
    return Table("Every newcomer at each table", columns, rows, text_columns=2)


def _ratings_table(result: Tournament) -> Table:
    rows = [
        [
            str(rank),
            each.agent,
            *(f"{getattr(each, figure):.1%}" for figure in ("score", *ENDINGS)),
            format(each.rating, _POINTS),
            "anchor" if each.agent == result.anchor else span(each.interval, _POINTS),
            f"{each.games:,}",
        ]
        for rank, each in enumerate(result.ratings, 1)
    ]
    columns = ["#", "agent", "score", *ENDINGS, "rating", "95% interval", "games"]
    return Table("Scores, and ratings in Elo points (Bradley-Terry)", columns, rows, text_columns=2)


def _scores_table(result: Tournament) -> Table:
    names = [each.agent for each in result.ratings]
    ranks = [str(rank) for rank in range(1, len(names) + 1)]
    rows = []
    for rank, name in zip(ranks, names, strict=True):
        scores = result.scores[name]
        rows.append([rank, name, *(f"{100 * scores[n]:.1f}" if n in scores else "" for n in names)])
    heading = (
        "The score of each row against each column, in %, "
        f"where equal agents get {100 * result.even_score:.1f}"
    )
    return Table(heading, ["#", "agent", *ranks], rows, text_columns=2)


def _matches_table(result: Tournament) -> Table:
    rows = [
        [
            match["agent"],
            match["against"],
            f"{match['score']:.1%}",
            span(match["score_interval"], ".1%"),
            *(f"{match[ending]:.1%}" for ending in ENDINGS),
            f"{match['mean_reward']:+z.3f}",
        ]
        for match in result.matches
    ]
    columns = ["agent", "against", "score", "95% interval", *ENDINGS, "mean reward"]
    return Table("Matches, raw", columns, rows, text_columns=2)


def _draw_runs(axes: "Axes", result: Tournament, axis: str) -> None:
    from matplotlib.ticker import EngFormatter

    from dicefort.evaluation.reports.plots import legend

    runs: defaultdict[str, list[Rating]] = defaultdict(list)
    for each in sorted(result.ratings, key=lambda each: each.steps or 0):
        if each.run:
            runs[each.run].append(each)
    lines, names = [], list(runs)
    for ratings in runs.values():
        steps = [each.steps or 0 for each in ratings]
        lines += axes.plot(steps, [each.rating for each in ratings], "o-", markersize=4)
        lows, highs = zip(*(each.interval for each in ratings), strict=True)
        axes.fill_between(steps, lows, highs, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    # The other agents are levels. Their dashes interleave, so that close ones all show.
    for index, each in enumerate(each for each in result.ratings if not each.run):
        style = (4 * (index % 3), (4, 4 + index % 2))
        lines.append(axes.axhline(each.rating, color=f"C{len(lines)}", linestyle=style))
        names.append(f"{each.agent} ({each.rating:{_POINTS}})")
    legend(axes, lines, names)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="training steps", ylabel=axis)
