"""The registry's first entries. They stand apart so that listing them does not import Numba."""

BUILT_IN = {
    "fortress": "dicefort.envs.fortress.game:Fortress",
    "fortify": "dicefort.envs.fortify.game:Fortify",
}
DEFAULT_GAME = "fortress"
