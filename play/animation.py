"""A replay as an animated GIF."""

import io
import os
from pathlib import Path

from PIL import Image

from dicefort.envs.core.replay import Replay
from dicefort.envs.core.state import Event, State
from dicefort.envs.drawing import image
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

MAX_GIF_MOVES = 1100
_LAST_FRAME_HOLDS = 4


def save_gif(
    replay: Replay,
    path: str | os.PathLike[str],
    seconds_per_move: float = 1.0,
    *,
    force: bool = False,
) -> None:
    """Write `replay`, a `Replay`, to `path` as a GIF, with a captioned frame for each move.

    Each frame lasts `seconds_per_move`, from 0.02 to 60. Without `force`, it replaces only a file
    that it wrote itself and that is unchanged.
    """
    if not 0.02 <= seconds_per_move <= 60:
        raise InputError(f"a move is shown for 0.02 to 60 seconds, not {seconds_per_move}")
    if (moves := len(replay.moves)) > MAX_GIF_MOVES:
        raise InputError(f"a GIF holds up to {MAX_GIF_MOVES:,} moves, not {moves:,}")
    output = Output("replay", force)
    output.check(path)
    first = _frame(replay.opening.state, f"{replay.game}: {' v '.join(replay.players)}")
    later = (
        _frame(move.after, f"{number}. {_caption(move.events)}")
        for number, move in enumerate(replay.moves, 1)
    )
    durations = [round(1000 * seconds_per_move)] * (moves + 1)
    durations[-1] *= _LAST_FRAME_HOLDS
    # Pillow takes a list of durations only for more than one frame.
    duration, content = durations if moves else durations[0], io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=later, duration=duration, loop=0)
    output.write({Path(path): content.getvalue()})


def _caption(events: list[Event]) -> str:
    """The move, or why someone was destroyed. The picture itself shows the dice."""
    deaths = [event.text for event in events if event.kind == "destroyed"]
    return " ".join(deaths or [event.text for event in events[:1]])


def _frame(state: State, caption: str) -> Image.Image:
    picture = Image.fromarray(image(state, caption))
    return picture.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
