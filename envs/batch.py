"""The released name of `dicefort.envs.core.batch`."""

from dicefort.envs.core.batch import Batch as Batch
