"""An `Evaluation` as a report."""

import json
from collections.abc import Sequence
from typing import Any

from dicefort.envs.core.registry import make_game
from dicefort.evaluation.intervals import Interval
from dicefort.evaluation.regret import Regret
from dicefort.evaluation.reports.tables import Table
from dicefort.evaluation.results import Evaluation

REWARD = "+z.4f"
SHARE = "z.2%"
ENDINGS = ("won", "unfinished", "lost")
_BLUNDERS = "Worst blunders"


def span(interval: Sequence[float], form: str) -> str:
    return " to ".join(format(end, form) for end in interval)


def title(result: Evaluation) -> str:
    game = make_game(result.game, **result.options)
    return f"{result.agent} against {_opponents(result)} in {game}"


def headline(result: Evaluation) -> str:
    return (
        f"Score {result.score:{SHARE}}, where equal agents get {result.even_score:{SHARE}}: "
        f"won {result.won:{SHARE}}, unfinished {result.unfinished:{SHARE}}, "
        f"lost {result.lost:{SHARE}}."
    )


def sections(result: Evaluation) -> list[Table | str]:
    parts: list[Table | str] = [
        headline(result),
        f"{result.games:,} games in {result.rotations:,} rotations, seed {result.seed}; "
        f"{result.mean_turns:.1f} turns a game; "
        f"{result.truncated:,} truncated at {result.max_turns:,} turns.",
        _results_table(result),
    ]
    if result.luck:
        judge = "exact values" if result.regret else f"the estimates of {result.luck}"
        factor = result.variance_factor
        gain = f": one adjusted game is worth {factor:,.1f} raw, independent ones" if factor else ""
        weight = "" if result.luck_weight == 1 else f", at weight {result.luck_weight:.2f}"
        parts.append(f"Luck is measured with {judge}{weight}{gain}.")
    if result.regret:
        parts += _regret_tables(result.regret)
    if result.exploitability is not None:
        parts.append(
            f"Exploitability: a best response earns {result.exploitability:{REWARD}} a game."
        )
    if result.replays is not None:
        parts.append(f"Replays: {len(result.replays):,}.")
    return [*parts, *result.notes]


def page(result: Evaluation) -> str:
    from dicefort.envs.drawing import svg
    from dicefort.evaluation.reports.pages import Section, html_page
    from dicefort.evaluation.reports.plots import Plot, data_url, interval_plot

    scores = [("raw", result.score, result.score_interval)]
    if result.adjusted_score is not None and result.adjusted_score_interval:
        scores.append(("luck-adjusted", result.adjusted_score, result.adjusted_score_interval))
    rows = [(name, 100 * score, [100 * end for end in ends]) for name, score, ends in scores]
    axis = "score in %; equal agents get the dashed line"
    plot = interval_plot("Score, with 95% intervals", axis, rows, 100 * result.even_score)
    lead, summary, table, *rest = sections(result)
    rest = [each for each in rest if isinstance(each, str) or each.title != _BLUNDERS]
    parts: list[Section] = [lead, summary, table, plot, *rest]
    game = make_game(result.game, **result.options)
    for rank, each in enumerate(result.regret.blunders if result.regret else [], 1):
        state = game.from_position(each.position)
        caption = (
            f"{game.hooks.words.headline(state)}. Played: {each.move}. Best: {each.best_move}. "
            f"Regret: {each.regret:.4f}."
        )
        parts.append(Plot(f"{_BLUNDERS}: {rank}", data_url(svg(state)), caption=caption))
    return html_page(title(result), parts)


def records(result: Evaluation) -> list[dict[str, object]]:
    """The figures as one row of a spreadsheet."""
    fields = result.to_json()
    fields["options"] = json.dumps(fields["options"])
    fields["against"] = _opponents(result)
    regret = fields.pop("regret", {})
    return [flat(fields | {f"regret_{name}": value for name, value in regret.items()})]


def flat(fields: dict[str, Any]) -> dict[str, object]:
    """JSON fields with each interval as two columns, and without the other lists."""
    row: dict[str, object] = {}
    for name, value in fields.items():
        if name.endswith("interval"):
            row[f"{name}_low"], row[f"{name}_high"] = value
        elif not isinstance(value, list):
            row[name] = value
    return row


def opponents_table(heading: str, results: Sequence[Evaluation]) -> Table:
    """One agent's raw results, a row for each opponent."""
    columns = ["against", "score", "95% interval", *ENDINGS, "mean reward", "games"]
    rows = [
        [
            _opponents(result),
            format(result.score, SHARE),
            span(result.score_interval, ".1%"),
            *(format(getattr(result, ending), ".1%") for ending in ENDINGS),
            format(result.mean_reward, REWARD),
            f"{result.games:,}",
        ]
        for result in results
    ]
    return Table(heading, columns, rows)


def _opponents(result: Evaluation) -> str:
    return result.against if isinstance(result.against, str) else ", then ".join(result.against)


def _results_table(result: Evaluation) -> Table:
    def cells(value: float | None, interval: Interval | None, form: str) -> list[str]:
        if value is None or interval is None:
            return ["", ""]
        return [format(value, form), span(interval, form)]

    columns = ["", "raw", "95% interval"]
    reward = ["mean reward", *cells(result.mean_reward, result.interval, REWARD)]
    score = ["score", *cells(result.score, result.score_interval, SHARE)]
    if result.luck:
        columns += ["adjusted", "95% interval"]
        reward += cells(result.adjusted_reward, result.adjusted_interval, REWARD)
        score += cells(result.adjusted_score, result.adjusted_score_interval, SHARE)
    return Table("Result", columns, [score, reward])


def _regret_tables(regret: Regret) -> list[Table]:
    rows = [
        ["regret a game", f"{regret.per_game:.4f}", span(regret.per_game_interval, ".4f")],
        ["regret a decision", f"{regret.per_decision:.5f}", ""],
        ["best moves", f"{regret.best_move_share:{SHARE}}", ""],
    ]
    heading = f"Distance from perfect play, over {regret.decisions:,} decisions"
    tables = [Table(heading, ["", "value", "95% interval"], rows)]
    if regret.blunders:
        blunders = [
            [json.dumps(each.position), each.move, each.best_move, f"{each.regret:.4f}"]
            for each in regret.blunders
        ]
        columns = ["position", "played", "best", "regret"]
        tables.append(Table(_BLUNDERS, columns, blunders, text_columns=3))
    return tables
