"""What the table's page needs to draw Fortress."""

from collections import Counter
from collections.abc import Callable

from dicefort.envs.core.replay import Move
from dicefort.envs.core.state import State
from dicefort.envs.core.table_view import Json, TableView
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.layout import HIGHEST_WALL


class FortressView(TableView):
    def move(self, move: Move) -> Json:
        faces = move.events[0].details
        sides = (move.seat, faces["monster"]), (faces["target_seat"], faces["target"])
        return {"clash": [_fighter(move, seat, face) for seat, face in sides]}

    def coins(self, game: Fortress) -> int:
        return HIGHEST_WALL * game.stake_unit * game.gambling

    def pot(self, state: State, name: Callable[[int], str]) -> str | None:
        if not (stakes := state.position().get("stakes")):
            return None
        if not state.is_over:
            return f"The pot is {sum(stakes):,} coins."
        shares = [
            f"{stakes[seat] + gain:,} to {name(seat)}"
            for seat, gain in enumerate(self._gains(state))
            if not state.has_lost(seat)
        ]
        return f"The pot of {sum(stakes):,} coins is paid out: {', '.join(shares)}."

    def result(self, game: Fortress, state: State) -> Json:
        return {"coins": self._gains(state)} if game.gambling else {}

    def _gains(self, state: State) -> list[int]:
        return [round(each * state.game.hooks.table.coins(state.game)) for each in state.returns()]


def _fighter(move: Move, seat: int, face: int) -> Json:
    """What became of one of the two dice in a move."""
    fighter = {"seat": seat, "face": face}
    if move.events[0].kind != "fight":
        return fighter | {"fate": "gone"}
    before, after = (
        Counter(state.position()["monsters"][seat]) for state in (move.before, move.after)
    )
    (became,) = after - (before - Counter([face]))
    rolled = any(event.kind == "roll" and event.seat == seat for event in move.events)
    fate = "re-rolled" if rolled else "stays" if became == face else "grows"
    return fighter | {"fate": fate, "became": became}


VIEW = FortressView()
