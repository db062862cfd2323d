"""The table in a terminal."""

import os
from collections.abc import Callable
from pathlib import Path

from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.state import Event, State
from dicefort.envs.drawing import text
from dicefort.evaluation.analysis import analyze
from dicefort.evaluation.win_chances import best_value_function
from dicefort.play.names import stand_in
from dicefort.play.table import Table
from dicefort.play.transcripts import event_line, percent, print_review, say, seating
from dicefort.support.errors import InputError

_HELP = "Type a move from the list, or: hint, undo, moves, rules, save FILE, quit."


def play_in_terminal(table: Table, on_change: Callable[[], None] = lambda: None) -> None:
    """Play until the game ends, the player quits, or the input runs out."""
    replay = table.replay
    stand_ins = [
        f"{stand_in(f'Player {seat}', name)} Give --agent to seat an agent again."
        for seat, name in table.absent.items()
    ]
    say(*seating(replay), *stand_ins, _HELP, "")
    _tell(replay.moves[-1].events if replay.moves else replay.opening.events)
    advice = table.game.hooks.words.stall_advice(table.game, DEFAULT_MAX_TURNS)
    is_advised = False
    try:
        while not table.is_finished:
            if advice and table.has_stalled and table.awaits_person and not is_advised:
                say("", f"This game may never end. {advice}")
                is_advised = True
            events = table.reply().events if table.awaits_agent else _take_turn(table)
            on_change()  # Before telling, which fails if the terminal has been closed.
            _tell(events)
    except (EOFError, KeyboardInterrupt):
        say("", "You left the game unfinished.")
        return
    say("", *_shown(replay.state))
    if replay.truncated:
        say("The turn limit is reached, so nobody wins.", *([advice] if advice else []))
    say("Rewards: " + ", ".join(f"{reward:+.3g}" for reward in replay.state.returns()), "")
    print_review(analyze(replay), every_move=False)


def _take_turn(table: Table) -> list[Event]:
    """Ask until the position changes."""
    state = table.replay.state
    words = {action: state.describe(action) for action in state.legal_actions()}
    shorthand = table.game.hooks.words.shorthand
    if keys := {action: key for action, said in words.items() if (key := shorthand(said))}:
        menu = [f"Type one of: {', '.join(keys.values())}"]
    else:
        keys = {action: str(number) for number, action in enumerate(words, 1)}
        menu = [f"{keys[action]:>4}) {said}" for action, said in words.items()]
    actions = {said: action for names in (keys, words) for action, said in names.items()}
    say("", *_shown(state), "", *menu)
    while True:
        typed = input(f"Player {state.to_move}> ").strip()
        if typed in actions:
            return table.play(actions[typed]).events
        try:
            if typed.lower() == "undo":
                table.undo()
                return []
            _obey(table, typed)
        except (ValueError, OSError) as error:
            say(f"Sorry: {error}.")


def _obey(table: Table, typed: str) -> None:
    command, _, argument = typed.partition(" ")
    match command.lower():
        case "hint":
            _hint(table)
        case "moves":
            for number, move in enumerate(table.replay.moves, 1):
                say(f"{number:>4}. {' '.join(map(event_line, move.events))}")
        case "rules":
            say(*(f"{topic}: {rule}" for topic, rule in table.game.hooks.help.rules.items()))
        case "save" if argument:
            path = Path(os.path.expanduser(argument.strip()))  # noqa: PTH111  (Path's can raise)
            if path.exists():
                raise InputError(f"{path} already exists; choose another name")
            table.replay.save(path)
            say(f"Saved {path}.")
        case "quit" | "exit":
            raise EOFError
        case "help" | "?" | "":
            say(_HELP)
        case _:
            say(f"{typed!r} is no legal move and no command. {_HELP}")


def _hint(table: Table) -> None:
    game, seat = table.game, table.replay.state.to_move
    coins = game.hooks.table.coins(game)
    for action, values, chances, wins in zip(*table.hint(), strict=True):
        gain = f"{coins * values[seat]:+z7,.1f} coins " * bool(coins)
        move = table.replay.state.describe(action) + (", which wins at once" if wins else "")
        say(f"{gain}{percent(chances[seat]):>7}  {move}")
    say(best_value_function(game).basis + " For money, the best move gains most." * bool(coins))


def _shown(state: State) -> list[str]:
    pot = state.game.hooks.table.pot(state, lambda seat: f"player {seat}")
    return [text(state), *([pot] if pot else [])]


def _tell(events: list[Event]) -> None:
    for event in events:
        say(event_line(event))
