"""`evaluate`: one agent against others, raw and with the luck taken out."""

import os
from collections.abc import Callable, Mapping, Sequence, Set
from typing import cast

from dicefort.agents.solvers import solver_for
from dicefort.agents.specs import game_of
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.envs.core.words import advice_on_stalls
from dicefort.envs.engine.rules import NOBODY
from dicefort.evaluation import exact
from dicefort.evaluation.intervals import FEW_SAMPLES
from dicefort.evaluation.luck import luck_meter
from dicefort.evaluation.matches import Match, Round, Step, Watcher
from dicefort.evaluation.recording import Recorder
from dicefort.evaluation.regret import RegretMeter
from dicefort.evaluation.results import Evaluation, Scoreboard
from dicefort.evaluation.scores import even_score
from dicefort.support.checks import true_or_false, whole_number
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

MAX_BLUNDERS = 1000


def evaluate(
    agent: object,
    game: Game | str | None = None,
    against: object = "random",
    games: int = 10_000,
    seed: int = 0,
    luck: object = None,
    max_turns: int = DEFAULT_MAX_TURNS,
    *,
    blunders: int = 5,
    exploitability: bool = False,
    replays: str | os.PathLike[str] | Recorder | None = None,
    replay_kind: str = "any",
    replay_count: int = 10,
    on_progress: Callable[[int, int], None] | None = None,
    force: bool = False,
) -> Evaluation:
    """Play `agent` on one side and `against` on the rest; each is a spec or an agent.

    A list for `against` has one for each other side, in turn order: its first moves after `agent`.
    `games` rounds up to whole rotations. A run folder or checkpoint supplies a missing `game`.

    `luck` is what measures luck: by default the exact table if the game can be solved, the
    heuristic if not, and nothing for loaded dice. It may be an `Evaluator`, or a spec or agent that
    has one; False gives raw results alone, and is the fastest. The exact table also gives regret,
    and the worst `blunders`. `exploitability` needs a game that can be solved, and is slow.

    The first `replay_count` games of `replay_kind` ("any", "wins", "losses" or "truncated") are
    saved in the folder `replays`, in place of an earlier match's. Only `force` replaces any that
    `evaluate` did not write. A `Recorder` is left for the caller to save with other files.
    `on_progress` is called with the games ended and their total.
    """
    is_list = type(against) in (list, tuple)  # A named tuple may be an agent.
    others = list(cast(Sequence[object], against)) if is_list else [against]
    game = game_of(agent, *others) if game is None else as_game(game)
    if is_list:
        others = _one_for_each_side(others, game)
    elif isinstance(against, Mapping | Set):
        raise InputError("against takes one agent, or a list with one for each other side")
    match = Match(game, games, seed, max_turns)
    blunders = whole_number("blunders", blunders, 0, MAX_BLUNDERS)
    if true_or_false("exploitability", exploitability):
        solver_for(game)
    output = Output("evaluate", true_or_false("force", force))
    if replays is None or isinstance(replays, Recorder):
        recorder = replays
    else:
        recorder = Recorder(replays, replay_kind, replay_count, output)
    with match.seating([agent, *others]) as players:
        names = [player.name for player in players]
        if recorder:
            recorder.names = names
        meter = luck_meter(luck, game)
        regret = RegretMeter(meter, blunders) if meter and meter.is_exact else None
        board = Scoreboard(meter)
        progress = _Progress(on_progress, match.games) if on_progress else None
        watchers = [meter, regret, board, recorder, progress]
        match.play(players, [watcher for watcher in watchers if watcher])
        best_response_reward = exact.exploitability(players[0], game) if exploitability else None
    if recorder and recorder is not replays:
        recorder.save({})
    figures = board.figures()
    return Evaluation(
        agent=names[0],
        against=names[1:] * ((game.num_sides - 1) // len(others)) if is_list else names[1],
        game=game.name,
        options=dict(game.options),
        even_score=even_score(game),
        seed=match.seed,
        max_turns=match.max_turns,
        **figures,
        regret=regret.summary() if regret else None,
        exploitability=best_response_reward,
        replays=list(map(str, recorder.files)) if recorder else None,
        notes=_notes(match, luck, figures["unfinished"]),
    )


def _one_for_each_side(others: list[object], game: Game) -> list[object]:
    """If they are all the same, that one alone, so that it plays as it would without a list."""
    if len(others) != game.num_sides - 1:
        raise InputError(
            f"{game} has {game.num_sides} sides, so against needs one agent for all the others, "
            f"or a list of {game.num_sides - 1} in turn order; it has a list of {len(others)}"
        )
    first = others[0]
    are_alike = all(each is first or (isinstance(each, str) and each == first) for each in others)
    return [first] if are_alike else others


def _notes(match: Match, luck: object, unfinished: float) -> list[str]:
    notes = []
    if luck is None and not match.game.fair_dice:
        notes.append("There is no luck adjustment, since the bias of loaded dice is hidden.")
    if match.game.num_players > 2:
        notes.append("A win is a finished game in which the agent's side is not eliminated.")
    if unfinished:
        notes.append("The sides that are still in an unfinished game share its score equally.")
        notes += advice_on_stalls(match.game, unfinished, match.max_turns)
    if match.rotations < FEW_SAMPLES:
        notes.append(f"With fewer than {FEW_SAMPLES} rotations, the intervals are kept wide.")
    return notes


class _Progress(Watcher):
    def __init__(self, report: Callable[[int, int], None], total: int) -> None:
        self._report = report
        self._total = total

    def follow(self, played: Round, step: Step) -> None:
        self._report(played.first_game + int((played.batch.to_move == NOBODY).sum()), self._total)
