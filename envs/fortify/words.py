"""Fortify in words: its rules in brief, and its positions."""

from typing import cast

from dicefort.envs.core.hooks import Help
from dicefort.envs.core.state import State
from dicefort.envs.core.words import Words
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.text_map import text_map

HELP = Help(
    "Walk the map by the roll of a die, build forts, and leave the others nowhere to go.",
    {
        "Set-up": "In turn, put your counter on a free node, which becomes your fort. The "
        "last to place moves first.",
        "Your turn": "Roll a die and move exactly that many lines. Never turn straight back, "
        "and never enter a node with an opponent's counter or fort.",
        "On a 6": "You may instead fortify the node that you stand on.",
        "On a 1": "You may instead neutralise a fort on a neighbouring node.",
        "The end": "A player who can do nothing is destroyed, though their forts stay. The "
        "last player or team on the board wins.",
        "Teams": "Teammates share their forts. You may pass through a teammate's counter, "
        "but not stop on it.",
        "Sudden death": "With this house rule, every player's turn shortens a countdown. After it, "
        "the node that you move from becomes a ruin, even if it was a fort, so a walk may not end "
        "where it began. Nobody may enter or neutralise a ruin. The rule is not part of Bryan "
        "Griffiths's game.",
    },
)

USUAL_SUDDEN_DEATH = 20
_ENOUGH_TURNS = 100
"""A lower limit cuts short many games that would end, with sudden death or without."""


def countdown(state: State) -> str | None:
    """How near sudden death is, in a game that has it and is not over."""
    turns = state.position().get("turns_left")
    if turns is None or state.is_over:
        return None
    if turns:
        return f"Sudden death in {turns:,} turn{'s' * (turns > 1)}"
    return "Sudden death: each move leaves a ruin"


class FortifyWords(Words):
    def headline(self, state: State) -> str:
        if state.is_over:
            return super().headline(state)
        roll = state.position()["roll"]
        return f"Player {state.to_move} " + (f"to move, with a {roll}" if roll else "to place")

    def lines(self, state: State) -> list[str]:
        game, position = cast(Fortify, state.game), state.position()
        counters, forts = position["counters"], position["forts"]
        notes = {node: f"#{side}" for node, side in forts.items()}
        notes |= dict.fromkeys(ruins := position.get("ruins", []), "*")
        for seat, node in enumerate(counters):
            if node is not None:
                notes[node] = f"@{seat}{notes.get(node, '')}"
        owner = "team" if game.teams else "player"
        key = f"@ is a player's counter, # a {owner}'s fort{', * a ruin' * bool(ruins)}."
        lines = [f"Board {position['board']}: {state.board.name}"] if game.draws_board else []
        lines += ["", *text_map(state.board, notes), "", key]
        for seat, node in enumerate(counters):
            side = game.sides[seat]
            team = f" (team {side})" if game.teams else ""
            absent = "destroyed" if seat in position["out"] else "not yet placed"
            held = ", ".join(name for name in forts if forts[name] == side) or "none"
            where = absent if node is None else f"on {node}"
            lines.append(f"{self.player(state, seat)}{team}: {where}; forts: {held}")
        if words := countdown(state):
            lines.append(f"{words}.")
        return [*lines, f"Ruins: {', '.join(ruins)}"] if ruins else lines

    def stall_advice(self, game: Fortify, max_turns: int) -> str | None:
        if game.sudden_death is not None or max_turns < _ENOUGH_TURNS:
            return None
        turns = USUAL_SUDDEN_DEATH
        return (
            f"To make games end, add --sudden-death {turns} (in Python, sudden_death={turns}): "
            f"after {turns} turns, each move leaves a ruin that nobody may enter."
        )

    def shorthand(self, move: str) -> str:
        """Nodes are often named by numbers, which a numbered menu would be mistaken for."""
        return move.removeprefix("go to ")


WORDS = FortifyWords()
