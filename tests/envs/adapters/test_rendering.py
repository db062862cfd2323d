from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import render_test

import dicefort
from helpers.variants import VARIANTS, make

pytestmark = pytest.mark.filterwarnings("ignore:no display", "ignore:.*an illegal action forfeits")

ANY_GAME = "dicefort.envs:dicefort/Game-v0"
USUAL = ("fortress", "fortify-petersen")


@pytest.fixture(autouse=True)
def no_windows():
    import matplotlib

    matplotlib.use("agg")


@pytest.mark.parametrize(
    "variant",
    [pytest.param(name, marks=[] if name in USUAL else pytest.mark.slow) for name in VARIANTS],
)
def test_pettingzoos_render_test(variant):
    render_test(partial(dicefort.make_aec_env, make(variant)))


def test_gymnasiums_render_check():
    check_env(gymnasium.make(ANY_GAME, game="fortress", render_mode="rgb_array").unwrapped)


def test_human_mode_shows_every_reset_and_step(monkeypatch):
    shown = []
    monkeypatch.setattr("dicefort.envs.drawing.window.Window.show", lambda _, x: shown.append(x))
    env = dicefort.make_aec_env("fortress", render_mode="human")
    env.reset(seed=0)
    env.step(env.game_state.legal_actions()[0])
    env.close()
    assert len(shown) == 2 and not np.array_equal(*shown)


def test_vector_envs_render_each_game():
    vector = gymnasium.make_vec(ANY_GAME, 2, game="fortress", render_mode="ansi")
    vector.reset(seed=0)
    assert len(set(vector.render())) == 2
    sb3 = dicefort.make_sb3_vec_env("fortress", 2, seed=0, render_mode="rgb_array")
    sb3.reset()
    assert sb3.render().size == sum(image.size for image in sb3.get_images())


def test_record_video(tmp_path):
    moviepy = pytest.importorskip("moviepy", reason="`make test-oldest` installs it")
    env = gymnasium.make(ANY_GAME, game="fortify-petersen", render_mode="rgb_array", max_turns=6)
    env = gymnasium.wrappers.RecordVideo(env, tmp_path / "videos")
    (_, info), frames, ended = env.reset(seed=0), 1, False
    while not ended:
        _, _, terminated, truncated, info = env.step(info["action_mask"].argmax())
        frames, ended = frames + 1, terminated or truncated
    last_picture = env.unwrapped.render()
    env.close()
    (video,) = (tmp_path / "videos").glob("*.mp4")
    with moviepy.VideoFileClip(video) as clip:
        recorded = list(clip.iter_frames())
    assert len(recorded) == frames
    assert np.abs(recorded[-1].astype(int) - last_picture).mean() < 5
