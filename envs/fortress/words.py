"""Fortress in words: its rules in brief, its positions, and what a review points out."""

from collections.abc import Iterable

from dicefort.envs.core.hooks import Help
from dicefort.envs.core.state import State
from dicefort.envs.core.words import Note, Words

HELP = Help(
    "Three dice are your wall and three your monsters. Break your neighbour's wall first.",
    {
        "Set-up": "Everyone rolls six dice. Your three highest are your wall, and the rest "
        "your monsters. The lowest wall total starts, or among equal walls the lowest monster "
        "total. If that is tied too, everyone rolls again.",
        "Your turn": "Pick one of your monsters and one die of the next player, who then "
        "moves. You cannot pass.",
        "Against a wall": "The wall die must be no higher than your monster. Both dice leave "
        "the game.",
        "Against a monster": "The higher die goes up by one (a 6 stays 6) and the lower is "
        "re-rolled, whoever owns which. Equal dice are both re-rolled.",
        "The end": "The first player to lose their last wall die loses, and all the others "
        "share the win.",
        "For money": "You stake the total of your opening wall. The survivors split the pot.",
    },
)
_ASSASSIN = Note("buffing your assassin", "The only move feeds the die that kills.")


class FortressWords(Words):
    shared_win = "survive"

    def lines(self, state: State) -> list[str]:
        position, players = state.position(), state.game.num_players

        def dice(faces: Iterable[int]) -> str:
            return "".join(f"[{face}]" for face in faces).ljust(9)

        lines = []
        for seat in range(players):
            parts = [
                self.player(state, seat),
                f"wall {dice(position['walls'][seat])}",
                f"monsters {dice(position['monsters'][seat])}",
            ]
            if "stakes" in position:
                parts.append(f"stake {position['stakes'][seat]:,}")
            parts.append("destroyed" if state.has_lost(seat) else f"attacks {(seat + 1) % players}")
            lines.append("  ".join(parts))
        return lines

    def note(self, state: State) -> Note | None:
        return _ASSASSIN if buffs_assassin(state) else None


def buffs_assassin(state: State) -> bool:
    """Whether, with two players, the mover can only feed the monster that will kill them."""
    if state.game.num_players != 2 or state.to_move is None:
        return False
    position = state.position()
    walls, monsters, mover = position["walls"], position["monsters"], state.to_move
    if len(walls[mover]) != 1:
        return False
    (wall,), (assassin,) = walls[mover], monsters[1 - mover]
    return bool(assassin == wall - 1 and max(monsters[mover]) < min(assassin, *walls[1 - mover]))


WORDS = FortressWords()
