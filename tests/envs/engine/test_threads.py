"""Batches on several threads, from several threads, and after a fork."""

import copy
import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dicefort.envs.engine.compile import routine
from dicefort.envs.engine.pacing import Pacer
from dicefort.envs.engine.worker_pool import MIN_ITEMS_PER_THREAD, WorkerPool, pool_kernel
from dicefort.support.threads import in_parallel, usable_cores
from helpers.variants import make

SHARED_SIZE = 2 * MIN_ITEMS_PER_THREAD + 77
GAMES = ["fortress", "fortify"]


@pytest.fixture(autouse=True)
def always_share(monkeypatch):
    """Left to itself, a batch would give up its workers while other tests hold the cores."""
    monkeypatch.setattr(Pacer, "should_share", lambda *_: True)


def play(batch, steps=40):
    paid = np.zeros((batch.size, batch.game.num_players))
    for _ in range(steps):
        paid += batch.step(batch.random_actions())[0]
    return [array.tobytes() for array in (paid, batch.states, batch.observations, batch.masks)]


@routine
def count_visits(job, failing_item, first, last, scratch, visits):
    for item in range(first, last):
        if item == failing_item:
            raise ValueError("a rule failed")
        visits[item] += job
    return max(last - first, 0)


@pytest.fixture
def pool_for(monkeypatch):
    """Four workers on any machine: short of cores, they are often stopped in mid-chunk."""
    monkeypatch.setattr("dicefort.envs.engine.worker_pool.usable_cores", lambda: 4)
    return lambda visits: WorkerPool(pool_kernel(count_visits), visits, threads=4, scratch_size=0)


def test_every_item_of_every_job_is_done_exactly_once(pool_for):
    sizes = np.random.default_rng(0).integers(6 * MIN_ITEMS_PER_THREAD, size=600).tolist()
    visits, expected = np.zeros((2, max(sizes)), np.int64)
    pool = pool_for(visits)
    for job, size in enumerate(sizes):
        assert pool.run(job, -1, size) == size
        expected[:size] += job
        assert np.array_equal(visits, expected)


def test_an_error_in_any_workers_chunk_reaches_the_caller_and_the_pool_goes_on(pool_for):
    size = 200 * MIN_ITEMS_PER_THREAD
    visits = np.zeros(size, np.int64)
    pool = pool_for(visits)
    for failing_item in range(0, size, size // 16):
        with pytest.raises(ValueError, match="a rule failed"):
            pool.run(1, failing_item, size)
        visits[:] = 0
        assert pool.run(1, -1, size) == size
        assert (visits == 1).all()


@pytest.mark.parametrize("name", GAMES)
def test_batches_in_several_threads_play_as_they_do_alone(name):
    game, seeds = make(name), range(3)
    alone = [play(game.batch(SHARED_SIZE, seed, threads=1)) for seed in seeds]
    with ThreadPoolExecutor(len(seeds)) as pool:
        assert list(pool.map(lambda seed: play(game.batch(SHARED_SIZE, seed)), seeds)) == alone


def test_calls_on_one_batch_from_several_threads_take_turns():
    game = make("fortress")
    shared, alone = game.batch(2 * SHARED_SIZE), game.batch(2 * SHARED_SIZE)

    def play_half(batch, half):
        rows = np.arange(half, batch.size, 2)
        for _ in range(40):
            batch.step(game.masks(batch.states[rows]).argmax(axis=1), rows)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(play_half, [shared, shared], [0, 1]))
    play_half(alone, 0), play_half(alone, 1)
    assert np.array_equal(shared.states, alone.states)


@pytest.mark.parametrize("name", GAMES)
def test_a_batch_whose_workers_are_awake_can_be_copied(name):
    batch = make(name).batch(SHARED_SIZE)
    play(batch, 3)
    assert play(copy.deepcopy(batch)) == play(batch)


def test_one_illegal_action_in_any_share_stops_the_whole_step():
    batch = make("fortress").batch(SHARED_SIZE)
    before = batch.states.copy()
    for row in (0, SHARED_SIZE // 2, SHARED_SIZE - 1):
        for wrong in (batch.masks[row].argmin(), -1, 72, np.iinfo(np.int64).min):
            actions = batch.random_actions()
            actions[row] = wrong
            with pytest.raises(ValueError, match=f"game {row}:|outside the action space"):
                batch.step(actions)
    assert np.array_equal(batch.states, before)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_goes_on_with_a_batch_on_threads_of_its_own():
    batch = make("fortify").batch(SHARED_SIZE)
    play(batch, 3)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def in_child():
        sender.send((play(batch), in_parallel(abs, [-1, -2]), threading.active_count()))

    child = context.Process(target=in_child, daemon=True)
    child.start()
    assert receiver.poll(120)
    games, parts, threads = receiver.recv()
    child.join(120)
    assert (games, parts, child.exitcode) == (play(batch), [1, 2], 0)
    assert (threads > 1) == (usable_cores() > 1)


@pytest.mark.skipif(usable_cores() < 2, reason="needs a helper")
def test_an_interrupted_caller_waits_for_its_helper_to_drop_nested_work():
    started, done = threading.Event(), []

    def inner(step):
        started.set()
        time.sleep(0.01)
        done.append(step)

    def outer(part):
        if threading.current_thread() is threading.main_thread():
            started.wait(60)
            raise KeyboardInterrupt
        try:
            for step in range(6000):
                in_parallel(inner, [step])
        finally:
            done.append("stopped")

    with pytest.raises(KeyboardInterrupt):
        in_parallel(outer, range(2))
    assert done[0] == 0 and done[-1] == "stopped" and len(done) < 6000
