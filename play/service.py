"""The move service: a web application that answers positions and holds no games."""

import asyncio
import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import ClientDisconnect

import dicefort
from dicefort.agents.levels import LEVELS
from dicefort.agents.spec_syntax import Spec
from dicefort.envs.core.built_in import BUILT_IN
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError
from dicefort.envs.core.registry import (
    changed_options,
    file_options,
    make_game,
    named_game,
    stored_game,
)
from dicefort.play.answers import (
    Answer,
    answer,
    game_shown_by,
    load_at_level,
    read_json,
    read_position,
)
from dicefort.play.guards import EXCEPTION_HANDLERS, AsciiJson, LocalOnly, origin_of, refusal
from dicefort.play.position_forms import POSITION_SCHEMAS
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

_log = logging.getLogger(__name__)

MAX_BYTES = 256 << 10
MAX_LINES = 400
MAX_WAITING = 64
_AGENTS_KEPT = 32
# Their work grows steeply with the board, so only the command line may give them a new one.
_SEARCHES = ("expectimax", "mcts", "perfect")
_PAGE_FILES = {
    "/": ("html", "text/html"),
    "/docs": ("html", "text/html"),
    "/docs.css": ("css", "text/css"),
    "/docs.js": ("js", "text/javascript"),
}


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    position: dict[str, Any] = Field(
        json_schema_extra={"anyOf": [*POSITION_SCHEMAS, {"type": "object"}]}
    )
    """A decision, in one of the forms below. Another game's is what its states write."""
    agent: str | None = None
    """One of the served agents, as the command line spelt it. Default: the first."""
    level: str | None = Field(None, examples=list(LEVELS))
    """Default: the agent as it was named."""
    game: str | None = None
    """A game or named variant. Default: the agent's; failing that, what the position shows."""
    options: dict[str, Any] | None = None
    """Changes to that game's options. A board is a built-in name or board JSON, never a path."""
    seed: int | None = None
    """Fixes the draw of a level or a random agent. Default: a fresh one."""


class Refusal(BaseModel):
    error: str = Field(description="The cause.")


class Service:
    """`served` has each agent's spec, and its game if it has one. No request is read as a spec."""

    def __init__(self, served: Mapping[str, Game | None]) -> None:
        self.served = served
        self._agent = functools.lru_cache(_AGENTS_KEPT)(load_at_level)
        self.examples = [self._rehearse(spec) for spec in served]

    def answer(self, question: Question) -> Answer:
        spec = next(iter(self.served)) if question.agent is None else question.agent
        own = self.served[one_of("agent", spec, self.served)]
        game = own
        if question.game is not None and not (own and question.game == own.name):
            game = named_game(question.game)
        game = game or game_shown_by(question.position, question.options or ())
        if question.options:
            game = stored_game(game.name, changed_options(game.options, question.options))
        if game != own:
            _check_work(spec, game)
        state = read_position(game, question.position)
        return answer(self._agent(spec, game, question.level), state, question.seed)

    def _rehearse(self, spec: str) -> dict[str, Any]:
        """A request that works. Playing it refuses a bad agent now, and compiles a good one."""
        own, errors = self.served[spec], []
        for game in [own] if own else map(make_game, BUILT_IN):
            state = game.new_state(np.random.default_rng(0))
            try:
                answer(self._agent(spec, game, None), state)
            except ValueError as error:
                errors.append(error)
            else:
                return {"agent": spec, "position": state.position()}
        raise errors[0]


def _check_work(spec: str, game: Game) -> None:
    """Of a board that a request brings."""
    brought = (
        isinstance(game.options.get(key), Mapping) or option.plural in game.options
        for key, option in file_options().items()
    )
    if not any(brought):
        return
    remedy = "name it on the command line, with --board or --boards"
    if Spec.parse(spec).target in _SEARCHES:
        raise InputError(f"{spec} takes only a built-in board from a request; {remedy}")
    if (lines := game.hooks.table.lines(game)) > MAX_LINES:
        raise InputError(
            f"this request's board may have {MAX_LINES} lines, not {lines:,}; {remedy}"
        )


def create_app(served: Mapping[str, Game | None], origins: Sequence[str] = ()) -> FastAPI:
    origins = [origin_of(url) for url in origins]
    service, turn, waiting = Service(served), asyncio.Lock(), 0
    app = FastAPI(
        title="dicefort moves",
        version=dicefort.__version__,
        description=f"Give a position, and get a move. Agents: {', '.join(served)}.",
        docs_url=None,  # FastAPI's own pages would load scripts from the internet.
        redoc_url=None,
        exception_handlers=EXCEPTION_HANDLERS,
    )
    app.add_middleware(
        CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"], allow_headers=["*"]
    )
    app.add_middleware(LocalOnly, origins=origins, max_bytes=MAX_BYTES)
    body = {"schema": Question.model_json_schema(), "example": service.examples[0]}

    @app.post(
        "/api/move",
        summary="Choose a move",
        response_model=Answer,
        response_description="The answer",
        responses={
            400: {"model": Refusal, "description": "A bad request or position"},
            403: {"model": Refusal, "description": "A host or origin that is not allowed"},
            413: {"model": Refusal, "description": f"Over {MAX_BYTES >> 10} KiB"},
            429: {"model": Refusal, "description": f"{MAX_WAITING} requests are already waiting"},
        },
        openapi_extra={"requestBody": {"required": True, "content": {"application/json": body}}},
    )
    async def move(request: Request) -> Response:
        nonlocal waiting
        try:
            content = await request.body()
        except ClientDisconnect:
            return refusal(400, "the client hung up")
        if waiting >= MAX_WAITING:
            return refusal(429, f"{MAX_WAITING} requests are already waiting")
        waiting += 1
        try:
            async with turn:  # One at a time: an agent's generator serves one request.
                if await request.is_disconnected():
                    return refusal(400, "the client hung up")
                return await run_in_threadpool(_respond, service, content)
        finally:
            waiting -= 1

    for route, (suffix, kind) in _PAGE_FILES.items():
        app.get(route, include_in_schema=False)(_page_file(suffix, kind))
    return app


def _page_file(suffix: str, kind: str) -> Callable[[], Response]:
    return lambda: FileResponse(Path(__file__).with_name(f"api_page.{suffix}"), media_type=kind)


def _respond(service: Service, content: bytes) -> Response:
    """The body is read here, whatever its stated type, so that a plain `curl -d` works."""
    try:
        question = Question.model_validate(read_json(content, "the request"))
        return AsciiJson(service.answer(question).model_dump())
    except ValidationError as error:
        first = error.errors()[0]
        return refusal(400, f"{'.'.join(map(str, first['loc'])) or 'the request'}: {first['msg']}")
    except AgentError as error:
        # Its author needs the traceback, which is no business of the client's.
        _log.error("dicefort: %s", error, exc_info=error.__cause__)
        return refusal(400, str(error))
    except InputError as error:
        return refusal(400, str(error))
    except SystemExit as stop:
        _log.exception("dicefort: the agent called sys.exit")
        return refusal(400, f"the agent called sys.exit({stop.code!r})")
