"""One whole game of each variant as text, so that any change of behaviour shows in a diff.

After a change that is meant, write them again: `cd tests && python -m helpers.playthroughs`.
"""

import json

from helpers.paths import FIXTURES
from helpers.variants import VARIANTS, make

FOLDER = FIXTURES / "playthroughs"
MOST_TURNS = 50


def short_game(game):
    """The dice keys and actions of the first game of seed 0 that random play finishes in time."""
    batch = game.batch(1, seed=0, max_turns=MOST_TURNS)
    while True:
        opening, moves, terminated, truncated = batch.dice_key(0, 0), [], [False], [False]
        while not (terminated[0] or truncated[0]):
            moves.append((int(batch.random_actions()[0]), batch.dice_key(0)))
            _, terminated, truncated = batch.step([moves[-1][0]])
        if terminated[0]:
            return opening, moves


def playthrough(variant):
    game = make(variant)
    opening, moves = short_game(game)
    state, events, _ = game.open(opening)
    lines = [f"{game.name} {json.dumps(game.options)}", *map(str, events)]
    for action, key in moves:
        lines += ["", json.dumps(state.position()), f"{action} from {state.legal_actions()}"]
        state, events, _ = state.advance(action, key)
        lines += map(str, events)
    returns = [round(reward, 6) for reward in state.returns()]
    return "\n".join([*lines, "", json.dumps(state.position()), f"returns {returns}", ""])


if __name__ == "__main__":
    for name in VARIANTS:
        (FOLDER / f"{name}.txt").write_text(playthrough(name), "utf-8", newline="\n")
