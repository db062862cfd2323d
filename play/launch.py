"""Running a server on this machine alone."""

import contextlib
import os
import socket
import threading
import webbrowser
from collections.abc import Iterator
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI

from dicefort.support.checks import whole_number

HOST = "127.0.0.1"
USUAL_PORT = 8642
_SECONDS_TO_FINISH = 1.0


def listen(port: int | None, usual: int = USUAL_PORT) -> socket.socket:
    """A socket on `port`; by default on the usual port, or any free one if that is taken."""
    wanted = usual if port is None else whole_number("the port", port, 0, 65535)
    try:
        listener = socket.create_server((HOST, wanted))
    except OSError as error:
        if port is None:
            return listen(0)
        raise OSError(f"cannot listen on port {port}: {error.strerror}") from None
    # Otherwise a response's body waits for its headers to be acknowledged, some 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def serve(
    app: FastAPI, listener: socket.socket, browser: bool, page: str = "", what: str = "The table"
) -> None:
    """Serve until Ctrl-C. `page` is added to the address that is shown and opened."""
    url = address(listener) + page
    print(f"{what} is at {url}  (Ctrl-C closes it)", flush=True)
    if browser:
        # A browser that runs in the terminal would hold up the server that it is waiting for.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server = _Server(app)
    with contextlib.suppress(KeyboardInterrupt):
        server.run([listener])
    server.deadline.cancel()


@contextlib.contextmanager
def serving(app: FastAPI) -> Iterator[str]:
    """Serve on a free port while the block runs, and give the address."""
    server = _Server(app)
    with listen(0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield address(listener)
        finally:
            server.should_exit = True
            thread.join()


class _Server(uvicorn.Server):
    """A thread that is at work on a request cannot be stopped, so the process ends without it."""

    def __init__(self, app: FastAPI) -> None:
        quietly: dict[str, Any] = {"log_level": "warning", "ws": "none", "lifespan": "off"}
        super().__init__(uvicorn.Config(app, timeout_graceful_shutdown=2, **quietly))
        self.deadline = threading.Timer(_SECONDS_TO_FINISH, os._exit, [0])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if not self.should_exit:
            super().handle_exit(sig, frame)
            self.deadline.start()
