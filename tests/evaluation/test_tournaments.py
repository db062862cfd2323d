import json
import shutil
import threading

import numpy as np
import pytest

import dicefort
from dicefort.support.jobs.sources import importing_afresh
from helpers.paths import FIXTURES

WOBBLY = "heuristic:temperature=0.3"
STORED = FIXTURES / "tournaments_v2"
# Each folder's game, options, luck and turn limit; and whether its figures give the score.
STORED_TERMS = {
    "two-sides": ("fortress", {}, "heuristic", 12, True),
    "three-survive": ("fortress", {"num_players": 4}, False, 24, True),
    "money": ("fortress", {"gambling": True}, False, 1000, True),
    "one-survives": ("fortify", {"num_players": 3, "board": "grid3x3"}, False, 6, False),
}


def run(agents, game="fortress", games=400, workers=0, **settings):
    return dicefort.tournament(agents, game, games, workers=workers, **settings)


def illegal(observations, masks):
    return masks.argmin(axis=1)


@pytest.mark.parametrize(
    ("game", "matches"), [("fortress", 3), ("fortress-3p", 6), ("fortress-loaded", 3)]
)
def test_stronger_agents_rate_higher(game, matches):
    result = run([WOBBLY, "heuristic"], game, games=900)
    assert [each.agent for each in result.ratings] == ["heuristic", WOBBLY, "random"]
    assert result.ratings[0].interval.low > result.ratings[2].rating == 0
    assert len(result.matches) == matches
    for agent, row in result.pairwise.items():
        for against, score in row.items():
            assert score + result.pairwise[against][agent] == pytest.approx(1)


@pytest.mark.parametrize("teams", [2, 3])
def test_a_score_is_half_way_from_a_loss_by_the_mean_reward(teams):
    game = dicefort.make_game("fortify", num_players=6, teams=teams)
    result = run(["heuristic"], game, games=30, max_turns=3000)
    leads = [m["mean_reward"] * (1 if m["agent"] == "heuristic" else -1) for m in result.matches]
    assert result.pairwise["heuristic"]["random"] == pytest.approx(
        (1 + sum(leads) / len(leads)) / 2
    )
    assert result.ratings[0].agent == "heuristic"


def test_luck_adjustment_narrows_the_ratings():
    raw, adjusted = (
        run(["heuristic"], games=2000, luck=luck).ratings[0] for luck in (False, "heuristic")
    )
    assert adjusted.interval.high - adjusted.interval.low < raw.interval.high - raw.interval.low
    assert raw.interval.low < adjusted.rating < raw.interval.high


def test_agents_can_be_named_and_repeated():
    assert set(run(["heuristic", "random", "heuristic"], games=2).pairwise) == {
        "random",
        "heuristic",
        "heuristic (2)",
    }
    agent = dicefort.load_agent("heuristic", "fortress-3p")
    result = run({"mine": agent}, game=None, games=2)
    assert (set(result.pairwise), result.options["num_players"]) == ({"mine", "random"}, 3)
    assert agent.name == "heuristic"


def test_an_agent_that_cannot_be_pickled_plays_here():
    lock = threading.Lock()

    def guarded(observations, masks):
        with lock:
            return masks.argmax(axis=1)

    assert set(run([guarded], games=2, workers=1).pairwise) == {"guarded", "random"}


def test_a_failing_agent_is_reported_and_the_rest_are_rated():
    result = run({"cheat": illegal, "heuristic": "heuristic"}, games=20)
    assert [each.agent for each in result.ratings] == ["heuristic", "random"]
    assert result.unrated == ["cheat"]
    assert len(result.failures) == 2
    assert all("'cheat' made an illegal move" in each.error for each in result.failures)


def test_finished_matches_are_kept_when_agents_join(tmp_path):
    first = run(["heuristic"], games=20, out=tmp_path)
    second = run([WOBBLY, "heuristic"], games=20, out=tmp_path)
    assert (first.reused, second.reused) == (0, 1)
    assert first.matches[0] in second.matches
    assert run(["heuristic"], games=20, out=tmp_path, seed=1).reused == 0


@pytest.mark.parametrize("name", STORED_TERMS)
def test_matches_stored_without_a_score_give_what_new_ones_do(name, tmp_path):
    family, options, luck, max_turns, is_enough = STORED_TERMS[name]
    game, folder = dicefort.make_game(family, **options), tmp_path / name
    kept = {path: path.read_bytes() for path in shutil.copytree(STORED / name, folder).iterdir()}
    fresh = run(["heuristic"], game, 60, luck=luck, max_turns=max_turns)
    taken_up = run(["heuristic"], game, 60, luck=luck, max_turns=max_turns, out=folder)
    assert taken_up.reused == is_enough * len(kept)
    for old, new in zip(taken_up.matches, fresh.matches, strict=True):
        assert old == {key: pytest.approx(value) for key, value in new.items()}
    for old, new in zip(taken_up.tables, fresh.tables, strict=True):
        assert (old.gain, *old.interval) == pytest.approx((new.gain, *new.interval))
    assert kept == {path: path.read_bytes() for path in kept}
    again = run(["heuristic"], game, 60, luck=luck, max_turns=max_turns, out=folder)
    assert again.reused == len(kept)


def test_the_first_releases_matches_stay_and_are_played_again_to_the_same_result(tmp_path):
    stored = STORED.parent / "studies_v1"
    folder = shutil.copytree(stored / "tournament", tmp_path / "tournament")
    kept = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(["heuristic", "heuristic:temperature=0.5"], games=100, out=folder)
    assert result.pairwise == json.loads((stored / "tournament.json").read_text())["pairwise"]
    assert kept == {path: path.read_bytes() for path in kept}


@pytest.mark.parametrize("noise", ["0", "np.random.random(masks.shape) * 4"])
def test_a_changed_data_file_has_its_agents_matches_played_again(tmp_path, monkeypatch, noise):
    (tmp_path / "reader.py").write_text(
        "import pathlib\n"
        "import numpy as np\n"
        "def make(game, seed):\n"
        "    slope = int(pathlib.Path('slope.txt').read_text())\n"
        "    liking = 1000 + slope * np.arange(game.num_actions)\n"
        f"    return lambda observations, masks: (masks * (liking + {noise})).argmax(axis=1)\n"
    )
    monkeypatch.chdir(tmp_path)
    results = []
    with importing_afresh(["reader"]):
        for slope in "1", "1", "-1", "-1", "1", "-9999":  # With the last, its moves are illegal.
            (tmp_path / "slope.txt").write_text(slope)
            results.append(run(["py:reader:make", "heuristic"], games=40, out="kept"))
    assert [each.reused for each in results] == [0, 3, 1, 3, 3, 1]
    assert results[0].scores == results[4].scores != results[2].scores
    assert len(results[5].failures) == 2


def test_looking_for_a_change_is_no_longer_than_two_matches_and_leaves_no_trace(tmp_path):
    def agent(observations, masks):
        with (tmp_path / "moves").open("a") as moves:
            moves.write("." * len(masks))
        return (masks * (1 + np.random.random(masks.shape))).argmax(axis=1)

    def moves_and_next_draw(out):
        np.random.seed(1)
        (tmp_path / "moves").write_text("")
        run([agent], games=2, max_turns=8, out=out)
        return len((tmp_path / "moves").read_text()), np.random.random()

    (alone, draw), (checked, same_draw) = map(moves_and_next_draw, [None, tmp_path / "kept"])
    assert draw == same_draw and alone < checked < 4 * alone


def test_a_folder_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "mine").write_text("notes")
    with pytest.raises(dicefort.InputError, match="is a file, not a folder"):
        run(["heuristic"], games=2, out=tmp_path / "mine" / "kept")


@pytest.mark.parametrize("game", ["fortress", "fortress-3p"])
def test_a_rating_leads_with_the_score_of_its_own_matches(game):
    result = run(["heuristic"], game, games=60, max_turns=14)
    match, best = result.matches[0], result.ratings[0]
    assert (best.score, best.won, best.unfinished, best.lost) == pytest.approx(
        (result.scores["heuristic"]["random"], match["won"], match["unfinished"], match["lost"])
    )
    for each in result.ratings:
        assert each.won + each.unfinished + each.lost == pytest.approx(1)
        assert each.score == pytest.approx(each.won + result.even_score * each.unfinished)
        assert each.unfinished > 0
    assert result.unranked == []


@pytest.mark.slow
def test_local_processes_give_the_same_result():
    assert run(["heuristic"], games=50, workers=1) == run(["heuristic"], games=50)


@pytest.mark.parametrize(
    ("agents", "game", "cause"),
    [
        (["random"], "fortress", "number of agents"),
        (["heuristc"], "fortress", "did you mean 'heuristic'"),
        (["heuristic"], None, "name the game"),
        (7, "fortress", "must be a list"),
    ],
)
def test_bad_entries_are_refused_before_any_match(agents, game, cause):
    with pytest.raises(ValueError, match=cause):
        run(agents, game)
