"""`dicefort replay`."""

from pathlib import Path
from typing import Annotated

import typer

from dicefort.cli import options

ReplayFile = Annotated[
    Path, typer.Argument(metavar="REPLAY", help="A game saved by `play` or `evaluate`.")
]


def replay(
    file: ReplayFile,
    gif: Annotated[
        Path | None, typer.Option(metavar="FILE.gif", help="Write an animation instead.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="How long the GIF shows each move.")] = 1.0,
    force: options.Force = False,
) -> None:
    """Show a saved game move by move, or export it as a GIF."""
    from dicefort.envs.core.replay import Replay
    from dicefort.play.animation import save_gif
    from dicefort.play.transcripts import print_replay

    recorded = Replay.load(file)
    if gif is None:
        print_replay(recorded)
        return
    if gif.suffix.lower() != ".gif":
        raise ValueError(f"an animation's name must end in .gif, unlike {gif}")
    options.check_replaceable(gif, force)
    save_gif(recorded, gif, seconds)
    print(f"Wrote {gif}.")
