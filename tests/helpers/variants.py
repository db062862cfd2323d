"""The variants that generic tests run on: name -> (game, options)."""

import dicefort

LOADED = [[1, 1, 1, 1, 1, 5], [3, 1, 1, 1, 1, 1], [1, 1, 1, 1, 1, 1]]

# Those that the first release had, whose play is on record and which every export takes.
FIRST_VARIANTS = {
    "fortress": ("fortress", {}),
    "fortress-3": ("fortress", {"num_players": 3}),
    "fortress-6": ("fortress", {"num_players": 6}),
    "fortress-money": ("fortress", {"gambling": True}),
    "fortress-4-money": ("fortress", {"num_players": 4, "gambling": True, "stake_unit": 3}),
    "fortress-loaded": ("fortress", {"num_players": 3, "dice_weights": LOADED}),
    "fortress-own-dice": ("fortress", {"dice_weights": LOADED[:2], "bag": False}),
    "fortify": ("fortify", {}),
    "fortify-petersen": ("fortify", {"board": "petersen"}),
    "fortify-3": ("fortify", {"num_players": 3, "board": "grid3x3"}),
    "fortify-6": ("fortify", {"num_players": 6}),
    "fortify-2v2": ("fortify", {"num_players": 4, "teams": 2}),
    "fortify-3v3": ("fortify", {"num_players": 6, "teams": 2}),
    "fortify-2v2v2": ("fortify", {"num_players": 6, "teams": 3}),
}
MIXED = ["petersen", "marches", "grid3x3"]
VARIANTS = FIRST_VARIANTS | {
    "fortify-ruins": ("fortify", {"sudden_death": 4}),
    "fortify-boards": ("fortify", {"boards": MIXED}),
    "fortify-2v2-boards-ruins": (
        "fortify",
        {"num_players": 4, "teams": 2, "boards": MIXED, "sudden_death": 2},
    ),
}
FAIR_VARIANTS = [name for name, (_, options) in VARIANTS.items() if "dice_weights" not in options]


def make(variant):
    name, options = VARIANTS[variant]
    return dicefort.make_game(name, **options)
