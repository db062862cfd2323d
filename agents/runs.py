"""The released name of `dicefort.agents.formats.runs`."""

from dicefort.agents.formats.runs import RunFolder as RunFolder
