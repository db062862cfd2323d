import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dicefort
from dicefort.envs.core.registry import VARIANTS, named_game
from dicefort.training.loading import load_recipe, parse_change
from dicefort.training.sources import recipe_names

TEXT = 'steps = 500\n\n[game]\nname = "fortress"\nnum_players = 3\n\n[ppo]\nepochs = 3\n'


@pytest.mark.parametrize("name", recipe_names())
def test_built_in_recipes_are_valid_and_survive_being_written_out(name):
    recipe = load_recipe(name)
    assert load_recipe(recipe.to_table()) == recipe


@pytest.mark.parametrize("task", VARIANTS)
def test_every_task_has_a_recipe_for_its_game(task):
    assert load_recipe(task).make_game() == named_game(task)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_recipe_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "r.toml").write_text(TEXT, encoding, newline=newline)
    recipe = load_recipe(tmp_path / "r.toml")
    assert (recipe.steps, recipe.ppo.epochs, recipe.make_game().num_players) == (500, 3, 3)


def test_a_board_beside_the_recipe_is_found_and_kept_inside_it(tmp_path):
    (tmp_path / "map.csv").write_text("a,b\nb,c\nc,a\n")
    (tmp_path / "r.toml").write_text(
        'algorithm = "td"\n[game]\nname = "fortify"\nboard = "map.csv"\n[td]\nboards = ["map.csv"]'
    )
    recipe = load_recipe(tmp_path / "r.toml")
    (tmp_path / "map.csv").unlink()
    assert recipe.make_game().board.nodes == ("a", "b", "c")
    assert recipe.variants.boards == [recipe.game["board"]]


def test_settings_for_td_do_not_silently_train_ppo():
    with pytest.raises(ValueError, match='add algorithm = "td"'):
        load_recipe({"game": "fortress", "td": {"epochs": 4}})
    assert load_recipe("fortress", {"algorithm": "ppo"}).algorithm == "ppo"


def test_a_newer_recipe_is_called_newer_whatever_else_it_holds():
    with pytest.raises(ValueError, match="upgrade dicefort"):
        load_recipe({"format_version": 3, **dict.fromkeys("abcdefg", 1)})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fortres"], "did you mean 'fortress'"),
        (["missing.toml"], "missing.toml"),
        (["fortress-ppo", "--set", "ppo.learning_rat=0.1"], "did you mean 'learning_rate'"),
        (["fortress", "--set", "ppo.epochs=many"], "ppo.epochs"),
        (["fortress", "--set", "ppo.epochs=2"], "no effect"),
        (["fortress-ppo", "--set", "ppo.minibatch=32767"], "last minibatch"),
        (["fortress", "--set", "epochs"], "key=value"),
        (["fortress", "--set", "steps.x=1"], "not a table"),
        (["fortress", "--set", "format_version=9"], "upgrade dicefort"),
        (["fortress", "--set", "network.kind=walk"], "plays Fortify"),
        (["fortress", "--set", "evaluation.against=nobody"], "unknown agent"),
        (["fortress", "--set", f"evaluation.games={10**13}"], "evaluation.games"),
        (["fortress", "--steps", 0], "steps"),
        (["fortress", "--players", 7], "from 2 to 6"),
        (["fortress", "--teams", 2], "unknown fortress option"),
        (["fortress", "--set=network.kind=mlp", "--device", "abacus"], "device 'abacus'"),
        (["fortress", "--device", "cuda"], "compiled for the CPU"),
        (["fortify", "--set", "network.channels=16"], "Set network.kind too, to graph"),
        (["fortress", "--set", "network.value_hidden=[8]"], "Set network.kind too, to mlp"),
        (["fortify-ppo", "--set", "network.any_board=true"], 'only by algorithm = "td"'),
        (["fortress", "--set=network.kind=mlp", "--set=optimiser.later_layers_rate=0.1"], "be 1"),
        (
            ["fortress", "--set=init_steps=5"],
            "fortress: init_steps would have no effect: it has no init",
        ),
        (
            ["fortify", "--set=variants.generated_styles=['citadel']"],
            "has no variants.generated",
        ),
        (["fortress", "--resume"], "no run of fortress"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    code, _, error = cli("train", *arguments)
    assert (code, list(tmp_path.iterdir())) == (2, [])
    assert cause in error


TABLE = load_recipe("fortify").to_table()
KEYS = [*TABLE, *(f"{name}.{key}" for name in ("game", "network", "td") for key in TABLE[name])]
VALUES = ["fortify", "[]", "{}", "[[1]]", "-1", "1e999", "nan", "true", "1979-05-27", "{name=[]}"]


@settings(max_examples=200)
@given(st.sampled_from(KEYS), st.sampled_from(VALUES) | st.text(max_size=5))
def test_any_setting_gives_a_recipe_or_an_error_that_names_its_place(key, text):
    try:
        recipe = load_recipe("fortify", dict([parse_change(f"{key}={text}")]))
    except ValueError as error:
        assert str(error).startswith("fortify:") and key.partition(".")[0][:6] in str(error)
    else:
        assert isinstance(recipe.make_game(), dicefort.Game)
