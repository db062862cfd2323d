"""The exact regret of the search's moves, which is far less noisy than a match.

python benchmarks/regret.py
"""

import runpy
from pathlib import Path

import numpy as np

import dicefort
from dicefort.agents.search import TreeSearch
from dicefort.envs.core.registry import game_with

POSITIONS, SIMULATIONS, TRAINING_STEPS = 3000, (4, 16, 64, 200), 200_000
ALPHAZERO = Path(__file__).parent.parent / "examples" / "alphazero.py"


def sample(game: dicefort.Game) -> tuple[np.ndarray, np.ndarray]:
    """Decisions of nearly perfect play in which the move matters, and each action's regret."""
    player, batch = dicefort.load_agent("perfect:temperature=0.05", game), game.batch(400, seed=5)
    seen = []
    for _ in range(100):
        seen.append(batch.states.copy())
        batch.step(player.act(batch))
    states = np.random.default_rng(0).permutation(np.concatenate(seen))
    values = dicefort.solve(game).score_actions(states)
    regrets = values.max(axis=1, keepdims=True) - values
    matters = np.where(np.isfinite(regrets), regrets, 0).max(axis=1) > 1e-6
    return states[matters][:POSITIONS], regrets[matters][:POSITIONS]


def main() -> None:
    train = runpy.run_path(str(ALPHAZERO))["train"]
    print("| Regret, in thousandths | No search |", " | ".join(map(str, SIMULATIONS)), "|")
    print("|---" + "|--:" * (len(SIMULATIONS) + 1) + "|")
    for name in "fortress", "fortify-petersen":
        game = game_with(name, {})
        states, regrets = sample(game)
        guides = {"`heuristic`": "heuristic", "`pretrained`": "pretrained"}
        for label, guide in {**guides, "AlphaZero": train(game, TRAINING_STEPS)}.items():
            cells = []
            for player in guide, *(TreeSearch(game, sims, leaves=guide) for sims in SIMULATIONS):
                actions = dicefort.load_agent(player, game).actions(states)
                lost = 1000 * regrets[np.arange(len(states)), actions]
                cells.append(f"{lost.mean():.2f} ± {1.96 * lost.std() / len(lost) ** 0.5:.2f}")
            print(f"| `{name}`, {label} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
