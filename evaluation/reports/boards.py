"""A board's surveys and diagnosis, as tables."""

from collections.abc import Sequence

from dicefort.evaluation.reports.tables import Table
from dicefort.evaluation.surveys import Diagnosis, Improvement

KEY = "Brackets hold 95% intervals. Wins are shares of the finished games."
_MOST_CAMPS = 5
_FEWEST_FINISHED = 10


def survey_table(title: str, heading: str, rows: Sequence[tuple[str, Diagnosis]]) -> Table:
    columns = [heading, "Games", "Median turns", "Truncated", "Finished"]
    cells = [
        [
            name,
            f"{found.games:,}",
            f"{found.median_turns:,.0f}",
            str(found.stalls),
            f"{found.finished:,}",
            "  ".join(map(str, found.wins)) if found.finished >= _FEWEST_FINISHED else "too few",
        ]
        for name, (_, found, *_) in rows
    ]
    return Table(title, [*columns, "Wins, from the first mover on"], cells)


def improvement_table(result: Improvement) -> Table:
    """Each row names its agent, which is the one that fared worst."""
    stages = {"before": result.before, "after": result.after}
    rows = [
        (f"{found.players} {found.survey.agent}, {when}", found)
        for when, stage in (stages if result.cuts else {"as it is": result.before}).items()
        for found in stage
    ]
    return survey_table("Games on dice that the search did not use", "Players", rows)


def camp_tables(found: Diagnosis, which: str) -> list[Table]:
    rows = [[", ".join(loop), str(games)] for loop, games in found.notable_camps[:_MOST_CAMPS]]
    title = f"Loops where players camp: {which}"
    return [Table(title, ["Loop", "Games that stall with a player there"], rows)] if rows else []


def start_sections(found: Diagnosis) -> list[Table | str]:
    if not (starts := found.starts):
        return ["There are too few games to rate each starting place; give more with --games."]
    rows = [
        [best, str(starts.best[best]), worst, str(starts.worst[worst])]
        for best, worst in zip(starts.best, starts.worst, strict=True)
    ]
    title = f"Starting places: {found.survey.agent}, {starts.games_each:,} games from each"
    note = (
        "A score is how often the first player to place wins from there. "
        "A stalled game is shared by those left in it."
    )
    if max(s.low for s in starts.best.values()) <= min(s.high for s in starts.worst.values()):
        note += " No start is clearly better than another."
    return [Table(title, ["Best start", "Score", "Worst start", "Score"], rows), note]
