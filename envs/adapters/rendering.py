"""The render modes that every adapter offers."""

from typing import Any

from dicefort.envs.core.state import State
from dicefort.support.checks import one_of

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 2


class Renderer:
    """Drawing is imported at first use, so that training does not pay for it."""

    def __init__(self, mode: str | None, modes: list[str] = RENDER_MODES) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, modes)
        self._window: Any = None

    def render(self, state: State) -> Any:
        from dicefort.envs import drawing

        if self.mode == "ansi":
            return drawing.text(state)
        if self.mode == "rgb_array":
            return drawing.image(state)
        if self.mode == "human":
            from dicefort.envs.drawing.window import Window

            self._window = self._window or Window()
            self._window.show(drawing.image(state))
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
