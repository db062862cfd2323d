import threading

import pytest

import dicefort

WOBBLY = "heuristic:temperature=0.3"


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
