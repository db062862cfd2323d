"""Time the web export's moves in Node, for the figures in docs/shipping.md.

python benchmarks/web_export.py
"""

import json
import subprocess
import tempfile

from dicefort.envs.boards import generate_board
from dicefort.envs.core.registry import game_with
from dicefort.play.web_export import export_web

# It plays itself from a cold start, so the times include the JIT's warming up.
SCRIPT = """
import { load } from "./agent.js";
const cpu = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1000;
const loading = cpu(), agent = await load(), loaded = cpu(), times = [];
for (let position = null, turns = 0; times.length < 5000; ) {
  if (!position || position.to_move === null || ++turns % 300 === 0) ({ position } = agent.start());
  const began = performance.now(), { action } = agent.choose(position);
  times.push(performance.now() - began);
  ({ position } = agent.step(position, action));
}
times.sort((a, b) => a - b);
console.log(JSON.stringify([loaded - loading, (cpu() - loaded) / 5000, times[2500], times[4950]]));
"""
GAMES = {
    "Fortress": ("fortress", {}),
    "`marches`": ("fortify", {}),
    "`marches`, 4 players": ("fortify-4p", {}),
    "A map of 120 nodes": ("fortify", {"board": generate_board(120, 7)}),
}

if __name__ == "__main__":
    print("| Game | Weights, MB | Loading, CPU ms | A move: mean CPU ms | Median ms | 99% ms |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, variant in GAMES.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = export_web("pretrained", temporary, game_with(*variant))
            command = ["node", "--input-type=module", "--eval", SCRIPT]
            loading, *times = json.loads(subprocess.check_output(command, cwd=folder))
            size = (folder / "weights.safetensors").stat().st_size / 1e6
        print(f"| {name} | {size:.1f} | {loading:.0f} |", *(f"{each:.2f} |" for each in times))
