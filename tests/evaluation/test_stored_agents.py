import json
import shutil

import networkx as nx
import pytest
import torch

import dicefort
from dicefort.agents.formats import runs
from dicefort.agents.formats.checkpoints import write_checkpoint
from dicefort.agents.networks.kinds import new_network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.evaluation.reports import standings

STEPS = [100, 200, 300, 400, 500]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run of untrained networks, on a board of its own."""
    folder = tmp_path_factory.mktemp("run")
    game = dicefort.make_game("fortify", board=nx.path_graph(12))
    record = {"format_version": 1, "recipe": {"game": {"name": game.name, **game.options}}}
    (folder / runs.RUN_FILE).write_text(json.dumps(record))
    run = runs.RunFolder(folder)
    for steps in STEPS:
        network = new_network(NetworkShape(hidden=[8]), game, True, seed=steps)
        write_checkpoint(network, run.checkpoint_at(steps), steps)
    return run


def test_a_run_folder_supplies_the_game_and_can_measure_luck(run):
    result = dicefort.evaluate(run, games=20, luck=run, max_turns=30)
    assert (result.options, result.luck) == (run.game.options, str(run.path))


@pytest.mark.parametrize(("most", "steps"), [(0, [None]), (1, [500]), (3, [100, 300, 500])])
def test_a_tournament_rates_a_runs_checkpoints(run, most, steps):
    result = dicefort.tournament(run, games=4, max_turns=30, checkpoints=most, workers=0)
    entered = {each.steps: each.agent for each in result.ratings if each.agent != "random"}
    assert entered == {each: f"{run.path}@{each}" if each else str(run.path) for each in steps}
    assert ("Ratings over training" in standings.page(result)) == bool(most)


def test_a_damaged_checkpoint_of_a_run_is_named_before_any_match(run, tmp_path):
    copy = runs.RunFolder(shutil.copytree(run, tmp_path / "copy"))
    copy.checkpoint_at(STEPS[0]).write_bytes(b"half")
    with pytest.raises(ValueError, match=r"step-0+100\.safetensors is not a checkpoint"):
        dicefort.tournament(copy, games=4, workers=0)


@pytest.mark.parametrize("spec", ["{}", "expectimax:depth=1:net={}", "expectimax:depth=2:net={}"])
def test_finite_weights_that_overflow_are_an_error(run, tmp_path, spec):
    network = new_network(NetworkShape(hidden=[8]), run.game, for_values=True)
    for weights in network.module.parameters():
        torch.nn.init.constant_(weights, 1e30)
    write_checkpoint(network, tmp_path / "huge.safetensors", 0)
    with pytest.raises(ValueError, match="NaN or infinite"):
        dicefort.evaluate(spec.format(tmp_path / "huge.safetensors"), games=2, luck=False)


@pytest.mark.slow
def test_a_cluster_gives_the_result_of_a_local_run(run, cli):
    distributed = pytest.importorskip("distributed")
    agents = [f"{run.path}:temperature=1", f"expectimax:depth=1:net={run.path}"]
    command = [
        "tournament",
        *agents,
        "--games",
        10,
        "--checkpoints",
        2,
        "--max-turns",
        30,
        "--json",
    ]
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        code, out, _ = cli(*command, "--scheduler", cluster.scheduler_address)
    assert (code, len(json.loads(out)["ratings"])) == (0, 4)
    assert out == cli(*command, "--workers", 0)[1]
