"""The rules in brief, for the page and the terminal."""

from typing import NamedTuple

from dicefort.envs.core.game import Game


class Brief(NamedTuple):
    summary: str
    rules: dict[str, str]


BRIEFS = {
    "fortress": Brief(
        "Three dice are your wall and three your monsters. Break your neighbour's wall first.",
        {
            "Set-up": "Everyone rolls six dice. Your three highest are your wall, and the rest "
            "your monsters. The lowest wall starts.",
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
    ),
    "fortify": Brief(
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
        },
    ),
}
_OWN_GAME = Brief(
    "Your own game.", {"Rules": "The table does not know them: ask the game's maker."}
)


def brief_of(game: Game) -> Brief:
    return BRIEFS.get(game.name, _OWN_GAME)
