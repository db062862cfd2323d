"""Surveys of a board for any agent spec, its diagnosis, and its cure."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from dicefort.agents.specs import load_agent
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.fortify import cuts
from dicefort.envs.fortify.boards import Board
from dicefort.envs.fortify.diagnosis import Camp, Starts, find_camps, rate_starts
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.surveys import MAX_SURVEY_GAMES, play_games, seconds_per_turn
from dicefort.envs.fortify.surveys import Survey as Survey
from dicefort.support.checks import list_of, whole_number
from dicefort.support.errors import InputError
from dicefort.support.progress import Report, part_of, silently

_USUAL_GAMES = 1000
_NODES_TIMES_GAMES = 50_000
_USUAL_SECONDS = 15
_NOTABLE_STALLS = 0.05
_USUAL_AGENTS = ("heuristic", "pretrained")
# A move of `pretrained` costs about so many of `heuristic`'s, and so much more for each node.
_NETWORK_COST, _NETWORK_SECONDS_PER_NODE = 3, 8e-7


class Diagnosis(NamedTuple):
    """What `diagnose` found, in games with `players` players.

    `survey` is the `Survey` of the games. `camps` lists each `Camp`, a loop on which games stall,
    commonest first. `starts` rates the starting places, or is None if they were not rated.
    """

    players: int
    survey: Survey
    camps: list[Camp]
    starts: Starts | None = None

    @property
    def notable_camps(self) -> list[Camp]:
        """`camps`, unless under 5% of games stall: the loops of so few are a matter of chance."""
        return self.camps if self.survey.truncation_rate >= _NOTABLE_STALLS else []

    def to_json(self) -> dict[str, Any]:
        """Return the diagnosis as a dict of JSON values."""
        camps = [camp.to_json() for camp in self.camps]
        starts = self.starts and self.starts.to_json()
        return self.survey.to_json() | {"players": self.players, "camps": camps, "starts": starts}


class Improvement(NamedTuple):
    """What `improve` found.

    - `board` is the new `Board`, and `cuts` lists the lines that were cut, as pairs of names.
    - `before` and `after` have a `Diagnosis` for each variant. It is that of the agent that fares
      worst, on dice that the search did not use.
    - `faults` says in words what is still wrong with the board. It is empty if the board is cured.
    """

    board: Board
    cuts: list[cuts.Line]
    before: list[Diagnosis]
    after: list[Diagnosis]
    faults: list[str]


def survey(
    game: Fortify,
    agent: object = "random",
    games: int = 1000,
    seed: int = 0,
    max_turns: int = DEFAULT_MAX_TURNS,
) -> Survey:
    """Return a `Survey` of a board: how long games last, how many stall, and which seats win.

    `game` is a Fortify `Game` with one board. `agent`, which is anything that `load_agent` takes,
    plays every seat of `games` games. `seed` fixes them, and a game stalls if it reaches
    `max_turns` turns.
    """
    return diagnose(game, agent, games, seed, max_turns, with_starts=False).survey


def usual_games(game: Fortify, agent: object, max_turns: int, effort: float = 1) -> int:
    """As many games as take some seconds, even if all stall. It may be 0."""
    game.require_one_board("a survey")
    games = min(_USUAL_GAMES, _NODES_TIMES_GAMES // len(game.board.nodes))
    seconds = _cost(game, agent) * seconds_per_turn(game) * whole_number("max_turns", max_turns, 1)
    return games if agent == "random" else min(games, int(effort * _USUAL_SECONDS / seconds))


def diagnose(
    game: Fortify,
    agent: object = "heuristic",
    games: int = 1000,
    seed: int = 0,
    max_turns: int = DEFAULT_MAX_TURNS,
    with_starts: bool = True,
    report: Report = silently,
) -> Diagnosis:
    """Return a `Diagnosis` of a board: its survey, where games stall, and where best to start.

    `game`, `agent`, `games`, `seed` and `max_turns` are as in `survey`. Rating the starting places
    takes three times as many games again, and `with_starts=False` leaves it out. `report` is called
    with the share of the work that is done, from 0 to 1.
    """
    game.require_one_board("a survey")
    streams = range(whole_number("the number of games", games, 1, MAX_SURVEY_GAMES))
    player, share = load_agent(agent, game, seed), 0.25 if with_starts else 1
    played = play_games(game, player, streams, seed, max_turns, report=part_of(report, 0, share))
    starts = None
    if with_starts:
        starts = rate_starts(game, player, games, seed, max_turns, part_of(report, share, 1))
    found = played.survey(game, player, max_turns)
    return Diagnosis(game.num_players, found, find_camps(game.board, played), starts)


def improve(
    variants: Sequence[Fortify],
    keep: Collection[cuts.Line] = (),
    agent: str | None = None,
    seed: int = 0,
    max_turns: int = DEFAULT_MAX_TURNS,
    effort: float = 1.0,
    report: Report = silently,
) -> Improvement:
    """Cut as few lines as make a board's games end and leave its seats fair.

    Return an `Improvement`, which has the new board and says whether any fault is left.

    - `variants` lists the Fortify `Game`s to suit, all on that board, such as one for two players
      and one for four.
    - `keep` lists lines that must not be cut, as pairs of nodes' names.
    - `agent` is the spec of the agent that plays every seat. By default the board must suit both
      "heuristic" and "pretrained", since each stalls on some boards where the other does not.
    - `seed` fixes the result, and a game stalls if it reaches `max_turns` turns.
    - `effort` multiplies the length of the search, which at 1 takes up to about three minutes.
    - `report` is called with the share of the work that is done, from 0 to 1.
    """
    for game in variants:
        game.require_one_board("cutting lines")
    if not 0 < effort <= 1000:
        raise InputError(f"effort must be above 0 and at most 1,000, not {effort}")
    agents = _USUAL_AGENTS if agent is None else (agent,)
    plan = [(spec, _playtest(game, spec, seed)) for spec in agents for game in variants]

    def measure(board: Board, report: Report, effort: float) -> list[Diagnosis]:
        found = []
        for done, (spec, playtest) in enumerate(plan):
            game = playtest.on(board)
            part = part_of(report, done / len(plan), (done + 1) / len(plan))
            games = max(usual_games(game, spec, max_turns, effort), 1)
            found.append(diagnose(game, spec, games, seed, max_turns, False, part))
        return found

    def worst(found: list[Diagnosis]) -> list[Diagnosis]:
        return [max(found[at :: len(variants)], key=_badness) for at in range(len(variants))]

    board = variants[0].board
    keep = [_line_of(board, ends) for ends in keep]
    if not all(agent == "random" or usual_games(game, "heuristic", max_turns) for game in variants):
        raise InputError(
            f"with {len(board.edges):,} lines, this board is too slow to play on: "
            "remove its least important lines first"
        )
    before = after = measure(board, part_of(report, 0, 0.1), 1)
    lines: list[cuts.Line] = []
    # The quickest agent searches alone at first. The next joins in if a fault is left.
    for done in range(len(agents)):
        playtests = [playtest for _, playtest in plan[: (done + 1) * len(variants)]]
        part = part_of(part_of(report, 0.1, 1), done / len(agents), (done + 1) / len(agents))
        if not _faults(after[: len(playtests)]):
            continue
        seconds = effort * cuts.SECONDS
        search = cuts.CutSearch(playtests, keep, seed, max_turns, seconds, part_of(part, 0, 0.9))
        tried = search.run(lines)
        # Games that end are short, so more are afforded.
        found = measure(cuts.without(board, tried), part_of(part, 0.9, 1), 3) if tried else before
        if not _faults(found) or _severity(found) < _severity(after):
            lines, after = tried, found
    kept = board if _faults(after) and not lines else cuts.without(board, lines)
    return Improvement(kept, lines, worst(before), worst(after), _faults(after))


def _line_of(board: Board, ends: object) -> cuts.Line:
    """The search knows a line only with its ends in the board's order."""
    first, second = sorted(list_of("a line to keep", ends, 2), key=board.index)
    if (first, second) not in board.edges:
        raise InputError(f"no line joins {first!r} and {second!r}, so it cannot be kept")
    return first, second


def _severity(found: list[Diagnosis]) -> float:
    return sum(cuts.severity(each.survey) for each in found)


def _playtest(game: Fortify, spec: str, seed: int) -> cuts.Playtest:
    return cuts.Playtest(game, lambda game: load_agent(spec, game, seed), _cost(game, spec))


def _cost(game: Fortify, agent: object) -> float:
    """Of a move, in moves of `heuristic`. Any other agent is taken to be like `pretrained`."""
    if agent in ("random", "heuristic"):
        return 1
    return _NETWORK_COST + _NETWORK_SECONDS_PER_NODE * game.num_nodes / seconds_per_turn(game)


def _badness(found: Diagnosis) -> tuple[bool, float]:
    return bool(cuts.faults_of(found.survey)), found.survey.truncation_rate


def _faults(found: list[Diagnosis]) -> list[str]:
    return [
        f"with {each.players} players of {each.survey.agent}, {fault}"
        for each in found
        for fault in cuts.faults_of(each.survey)
    ]
