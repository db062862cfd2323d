"""The window of the `human` render mode."""

import warnings
from typing import Any

from matplotlib import pyplot

from dicefort.envs.drawing.raster import Pixels

_DOTS_PER_INCH = 100


class Window:
    """Opens at the first `show`, with whichever toolkit Matplotlib finds.

    Where there is no display it warns once and shows nothing. A copy starts closed.
    """

    def __init__(self, title: str = "dicefort") -> None:
        self.title = title
        self._picture: Any = None
        self._has_display = True

    def show(self, image: Pixels) -> None:
        if self._has_display and self._picture is None:
            self._open(image)
        # The figure is gone once the user has closed the window.
        if self._picture is not None and pyplot.fignum_exists(self._picture.figure.number):
            self._picture.set_data(image)
            self._picture.figure.canvas.draw_idle()
            self._picture.figure.canvas.flush_events()

    def close(self) -> None:
        if self._picture is not None:
            pyplot.close(self._picture.figure)
            self._picture = None

    def _open(self, image: Pixels) -> None:
        height, width = image.shape[:2]
        with pyplot.rc_context({"toolbar": "none"}):
            inches = (width / _DOTS_PER_INCH, height / _DOTS_PER_INCH)
            figure = pyplot.figure(figsize=inches, dpi=_DOTS_PER_INCH)
        manager = figure.canvas.manager
        if manager is None or figure.canvas.required_interactive_framework is None:
            pyplot.close(figure)
            self._has_display = False
            warnings.warn(
                'no display for a window; use render_mode="rgb_array" or "ansi"', stacklevel=3
            )
            return
        manager.set_window_title(self.title)
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        self._picture = axes.imshow(image)
        manager.show()

    def __reduce__(self) -> tuple[type["Window"], tuple[str]]:
        return type(self), (self.title,)
