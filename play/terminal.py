"""The table in a terminal."""

import os
from pathlib import Path

from dicefort.envs.core.state import Event
from dicefort.envs.drawing import text
from dicefort.evaluation.analysis import analyze
from dicefort.evaluation.win_chances import best_value_function
from dicefort.play.table import Table
from dicefort.play.transcripts import event_line, print_review, say, seating

_HELP = "Type a move from the list, or: hint, undo, moves, rules, save FILE, quit."


def play_in_terminal(table: Table) -> None:
    """Play until the game ends, the player quits, or the input runs out."""
    replay = table.replay
    say(*seating(replay), _HELP, "")
    _tell(replay.moves[-1].events if replay.moves else replay.opening.events)
    try:
        while not table.is_finished:
            if table.awaits_agent:
                _tell(table.reply().events)
            else:
                _take_turn(table)
    except (EOFError, KeyboardInterrupt):
        say("", "You left the game unfinished.")
        return
    say("", text(replay.state))
    if replay.truncated:
        say("The turn limit is reached, so nobody wins.")
    say("Rewards: " + ", ".join(f"{reward:+.3g}" for reward in replay.state.returns()), "")
    print_review(analyze(replay), every_move=False)


def _take_turn(table: Table) -> None:
    """Ask until the position changes."""
    state = table.replay.state
    words = {action: table.game.describe(action) for action in state.legal_actions()}
    shorthand = table.game.hooks.words.shorthand
    if keys := {action: key for action, said in words.items() if (key := shorthand(said))}:
        menu = [f"Type one of: {', '.join(keys.values())}"]
    else:
        keys = {action: str(number) for number, action in enumerate(words, 1)}
        menu = [f"{keys[action]:>4}) {said}" for action, said in words.items()]
    actions = {said: action for names in (keys, words) for action, said in names.items()}
    say("", text(state), "", *menu)
    while True:
        typed = input(f"Player {state.to_move}> ").strip()
        if typed in actions:
            return _tell(table.play(actions[typed]).events)
        try:
            if typed.lower() == "undo":
                return table.undo()
            _obey(table, typed)
        except (ValueError, OSError) as error:
            say(f"Sorry: {error}.")


def _obey(table: Table, typed: str) -> None:
    command, _, argument = typed.partition(" ")
    match command.lower():
        case "hint":
            options, seat = table.hint(), table.replay.state.to_move
            for action, chance in zip(options.actions, options.chances[:, seat], strict=True):
                say(f"{chance:7.1%}  {table.game.describe(action)}")
            say(best_value_function(table.game).basis)
        case "moves":
            for number, move in enumerate(table.replay.moves, 1):
                say(f"{number:>4}. {' '.join(map(event_line, move.events))}")
        case "rules":
            say(*(f"{topic}: {rule}" for topic, rule in table.game.hooks.help.rules.items()))
        case "save" if argument:
            path = Path(os.path.expanduser(argument.strip()))  # noqa: PTH111  (Path's can raise)
            if path.exists():
                raise ValueError(f"{path} already exists; choose another name")
            table.replay.save(path)
            say(f"Saved {path}.")
        case "quit" | "exit":
            raise EOFError
        case "help" | "?" | "":
            say(_HELP)
        case _:
            say(f"{typed!r} is no legal move and no command. {_HELP}")


def _tell(events: list[Event]) -> None:
    for event in events:
        say(event_line(event))
