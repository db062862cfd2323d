"""The table's web application: the page, and a JSON interface that holds all the rules."""

import mimetypes
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict

from dicefort.envs.core.built_in import BUILT_IN, DEFAULT_GAME
from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.envs.core.registry import (
    UnknownGameError,
    file_options,
    hooks_of,
    make_game,
    stored_game,
)
from dicefort.envs.core.replay import Replay
from dicefort.play import views
from dicefort.play.guards import EXCEPTION_HANDLERS, AsciiJson, LocalOnly, refusal
from dicefort.play.room import (
    HeldTable,
    Room,
    StaleViewError,
    UnknownTableError,
    check_game_fits,
    check_replay_fits,
)
from dicefort.play.roster import DEFAULT_LEVEL, PERSON, Roster
from dicefort.play.table import Table
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

_PAGE = Path(__file__).parent / "page"
# Windows takes types from its registry, which often has wrong ones.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATUSES = {InputError: 400, UnknownTableError: 404, StaleViewError: 409}
_MOST_COLUMNS, _MOST_LETTERS = 100, 200  # Of a preview.


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Variant(_Strict):
    game: str
    options: dict[str, Any] = {}

    def make(self) -> Game:
        return check_game_fits(stored_game(self.game, self.options))


class NewGame(Variant):
    seats: list[str]
    seed: int | None = None


class Change(_Strict):
    revision: int


class PersonsMove(Change):
    action: int


async def _body(request: Request) -> bytes:
    return await request.body()


Upload = Annotated[bytes, Depends(_body)]


def create_app(
    game: Game | None = None,
    seats: Sequence[str] = (PERSON, DEFAULT_LEVEL),
    roster: Roster | None = None,
    seed: int | None = None,
    room: Room | None = None,
) -> FastAPI:
    """`game` and `seats` are what the page first offers. `seed` fixes the dice of every game."""
    for suffix, kind in _TYPES.items():
        mimetypes.add_type(kind, suffix)
    roster, room = roster or Roster(), room or Room()
    # FastAPI's own documentation pages would load scripts from the internet.
    app = FastAPI(
        openapi_url=None, default_response_class=AsciiJson, exception_handlers=EXCEPTION_HANDLERS
    )
    app.add_middleware(LocalOnly)
    _explain_refusals(app)
    first = check_game_fits(game or make_game(DEFAULT_GAME))
    app.include_router(_setting_up(first, seats, roster, seed, room), prefix="/api")
    app.include_router(_playing(room), prefix="/api/tables/{table_id}")
    app.mount("/", StaticFiles(directory=_PAGE, html=True))
    return app


def _explain_refusals(app: FastAPI) -> None:
    def refuse(request: Request, error: Exception) -> Response:
        status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
        return refusal(status, error.reason if isinstance(error, UnknownGameError) else str(error))

    for kind in _STATUSES:
        app.add_exception_handler(kind, refuse)

    @app.exception_handler(Exception)
    def admit(request: Request, error: Exception) -> Response:
        """The framework still logs the traceback."""
        return refusal(500, f"the server failed, with {type(error).__name__}: {error}")

    @app.exception_handler(RequestValidationError)
    def refuse_shape(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")


def _setting_up(
    first: Game, seats: Sequence[str], roster: Roster, seed: int | None, room: Room
) -> APIRouter:
    router, boards = APIRouter(), file_options()["board"]

    @router.get("/menu")
    def menu() -> Response:
        tied = {spec: game for spec, game in roster.guests.items() if game is not None}
        helps = {name: hooks_of(name).help for name in BUILT_IN} | {first.name: first.hooks.help}
        return AsciiJson(
            {
                "games": {name: each._asdict() for name, each in helps.items()},
                "boards": boards.names(),
                "variants": {
                    name: {"game": game, "options": options}
                    for game in BUILT_IN
                    for name, options in hooks_of(game).variants.items()
                },
                "default_level": DEFAULT_LEVEL,
                "first": {"game": first.name, "options": first.options, "seats": list(seats)},
                "runs": [
                    {"name": spec, "title": str(game), "game": game.name, "options": game.options}
                    for spec, game in tied.items()
                ],
                "tables": [views.summary(held) for held in room.under_way()],
            }
        )

    @router.post("/variants")
    def preview(variant: Variant) -> Response:
        game = variant.make()
        return AsciiJson(views.variant(game) | {"choices": roster.choices(game)})

    @router.post("/boards")
    def read_board(
        content: Upload,
        name: str = "board",
        form: str | None = None,
        columns: str | None = None,
        encoding: str | None = None,
    ) -> Response:
        """`name` only labels the board and hints at its format; nothing is opened."""
        try:
            return AsciiJson(boards.read(content, name, form, columns, encoding))
        except AmbiguousFileError as doubt:
            choices = {"readings": doubt.readings, "suggestion": doubt.suggestion}
            return AsciiJson({"error": doubt.reason, **choices}, 400)

    @router.post("/previews")
    def first_rows(content: Upload, name: str = "board", encoding: str | None = None) -> Response:
        try:
            rows = boards.preview(content, name, encoding) if boards.preview else []
        except AmbiguousFileError:  # Only its encoding can put a file's cells in doubt.
            return AsciiJson({"rows": [], "needs_encoding": True})
        shown = [[cell[:_MOST_LETTERS] for cell in row[:_MOST_COLUMNS]] for row in rows]
        return AsciiJson({"rows": shown, "needs_encoding": False})

    @router.post("/tables")
    def deal(wanted: NewGame) -> Response:
        game = wanted.make()
        choices = roster.choices(game)
        chosen = [one_of("player", name, choices) for name in wanted.seats]
        table = Table.deal(game, chosen, roster, seed if wanted.seed is None else wanted.seed)
        return _whole(room.add(table))

    @router.post("/replays")
    def load(content: Upload) -> Response:
        return _whole(room.add(Table(check_replay_fits(Replay.loads(content)), roster, seed)))

    return router


def _playing(room: Room) -> APIRouter:
    router = APIRouter()

    def change(table_id: str, revision: int, act: Callable[[Table], object]) -> Response:
        """Only the frames that are new go back to the page."""
        with room.visit(table_id, revision) as held:
            moves = held.table.replay.moves
            known = len(moves)
            act(held.table)
            held.revision += 1
            return AsciiJson(views.progress(held, min(known, len(moves)) + 1))

    @router.get("")
    def show(table_id: str) -> Response:
        with room.visit(table_id) as held:
            return _whole(held)

    @router.post("/move")
    def move(table_id: str, given: PersonsMove) -> Response:
        return change(table_id, given.revision, lambda table: table.play(given.action))

    @router.post("/reply")
    def reply(table_id: str, given: Change) -> Response:
        return change(table_id, given.revision, Table.reply)

    @router.post("/undo")
    def undo(table_id: str, given: Change) -> Response:
        return change(table_id, given.revision, Table.undo)

    @router.get("/hint")
    def hint(table_id: str, revision: int | None = None) -> Response:
        with room.visit(table_id, revision) as held:
            return AsciiJson(views.hint(held.table))

    @router.get("/review")
    def review(table_id: str, revision: int | None = None) -> Response:
        with room.visit(table_id, revision) as held:
            return AsciiJson(views.review(held.table))

    @router.get("/replay")
    def save(table_id: str) -> Response:
        with room.visit(table_id) as held:
            name = f"{held.table.game.name}-{held.id}.json"
            download = {"Content-Disposition": f'attachment; filename="{name}"'}
            return Response(held.table.replay.dumps(), 200, download, "application/json")

    return router


def _whole(held: HeldTable) -> Response:
    return AsciiJson(views.whole(held))
