"""The built-in games' positions, for the service's OpenAPI description. The games check them."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Face = Annotated[int, Field(ge=1, le=6)]
Hand = Annotated[list[Face], Field(min_length=1, max_length=3)]


class FortressPosition(BaseModel):
    """Each list has an entry for each of the 2 to 6 seats. A seat attacks the next one."""

    model_config = ConfigDict(title="Fortress position", use_attribute_docstrings=True)

    to_move: int
    """The mover's seat, counted from 0."""
    walls: list[Hand]
    """Each seat's wall: one to three dice, as their faces, in any order."""
    monsters: list[Hand]
    """Each seat's monsters: as many dice as the next seat has in its wall."""
    stakes: list[int] | None = None
    """Each seat's stake in coins, in a game for money only."""


class FortifyPosition(BaseModel):
    """It shows neither the board nor the teams: give those in options, such as {"teams": 2}."""

    model_config = ConfigDict(title="Fortify position", use_attribute_docstrings=True)

    to_move: int
    """The mover's seat, counted from 0."""
    roll: Face | None
    """The mover's die, or null while the players are placing."""
    counters: list[str | None]
    """For each seat, the name of its node; or null if it is out or has yet to place."""
    out: list[int] = []
    """The seats that have been destroyed."""
    forts: dict[str, int] = {}
    """For each fort's node, its side: the owner's seat, or with teams the owner's team."""
    # A factory keeps a default out of the schema, lest clients send it to a game that refuses it.
    ruins: list[str] = Field(default_factory=list)
    """With the option sudden_death only: the nodes that are ruins."""
    turns_left: int = Field(default_factory=int)
    """With sudden_death only: the turns before moves leave ruins. Default: all, or 0 with ruins."""
    board: int | str = Field(default_factory=int)
    """With the option boards only: the number of the board in that list, from 0, or its name."""


_EXAMPLES: dict[type[BaseModel], dict[str, Any]] = {
    FortressPosition: {"to_move": 0, "walls": [[4, 5, 6], [3, 4]], "monsters": [[1, 4], [1, 2, 3]]},
    FortifyPosition: {"to_move": 0, "roll": 2, "counters": ["0", "7"], "forts": {"0": 0, "7": 1}},
}
POSITION_SCHEMAS: list[Any] = [
    form.model_json_schema() | {"examples": [example]} for form, example in _EXAMPLES.items()
]
