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
    """Play a match, with `agent` on one side and `against` on the others. Return an `Evaluation`.

    - `agent` and `against` are anything that `load_agent` takes. `against` may also list an agent
      for each other side, in turn order: the first moves after `agent`.
    - `game` is a `Game` or a name. You may leave it out if an agent was made for one.
    - `games` is rounded up to whole rotations. In a rotation, the agent plays each side once, on
      the same dice.
    - `seed` fixes the dice and the agents' random choices.
    - `luck` says how to estimate the luck of the dice, which the adjusted figures leave out. By
      default that is done with exact values if the game can be solved, with the heuristic if not,
      and not at all for loaded dice. It may be an `Evaluator`, or an agent that has values. False
      gives raw results alone, and is the fastest.
    - `max_turns` stops a game after that many turns, and it then counts as unfinished.
    - `blunders` is how many of the worst moves to list, when luck is measured with exact values.
    - `exploitability` also finds what a best response earns against the agent. That needs a game
      that can be solved, and is slow.
    - `replays` is a folder in which to save the first `replay_count` games of `replay_kind`: "any",
      "wins", "losses" or "truncated". They replace an earlier match's, and with `force` also files
      that `evaluate` did not write.
    - `on_progress(done, total)` is called with the number of games that have ended.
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
