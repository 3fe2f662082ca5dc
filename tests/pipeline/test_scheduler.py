import threading
from concurrent.futures import wait

import numpy as np
import pytest

from earmark.audio import RATE
from earmark.pipeline import scheduler as scheduling
from earmark.pipeline.scheduler import Lane, Scheduler


@pytest.fixture
def scheduler():
    scheduler = Scheduler(1)
    yield scheduler
    scheduler.close()


@pytest.fixture
def encode(parakeet):
    audio = np.random.default_rng(0).normal(0, 0.1, 20 * RATE).astype(np.float32)
    return lambda: parakeet.borrower.model.encode(audio)


def started(scheduler, lane, work):
    running = threading.Event()
    future = scheduler.submit(lane, lambda: running.set() or work())
    assert running.wait(10)
    return future


def test_live_work_starts_while_files_hold_every_core_and_goes_before_them(scheduler):
    release, order = threading.Event(), []
    holding = started(scheduler, Lane.BULK, lambda: release.wait(10))
    waiting = scheduler.submit(Lane.BULK, lambda: order.append("bulk"))
    dropped = scheduler.submit(Lane.BULK, lambda: order.append("dropped"))
    scheduler.submit(Lane.LIVE, lambda: order.append("live")).result(10)
    assert not holding.done()
    assert dropped.cancel()
    release.set()
    waiting.result(10)
    scheduler.submit(Lane.BULK, lambda: None).result(10)
    assert order == ["live", "bulk"]


def test_a_file_stops_for_live_work_and_then_gives_the_same_result(
    scheduler, encode, monkeypatch, capfd
):
    monkeypatch.setattr(scheduling, "_PATIENCE_SECONDS", 60)
    release = threading.Event()
    bulk = started(scheduler, Lane.BULK, encode)
    started(scheduler, Lane.LIVE, lambda: release.wait(60))
    expected = [encode(), encode()]
    assert not bulk.done()
    release.set()
    assert np.array_equal(bulk.result(60), expected[0])
    assert not capfd.readouterr().err


def test_live_work_that_never_ends_does_not_starve_a_file(scheduler, encode, monkeypatch):
    monkeypatch.setattr(scheduling, "_PATIENCE_SECONDS", 0.1)
    release = threading.Event()
    live = started(scheduler, Lane.LIVE, lambda: release.wait(120))
    assert len(scheduler.submit(Lane.BULK, encode).result(60))
    assert not live.done()
    release.set()


@pytest.mark.parametrize("lane", Lane)
def test_cancelling_stops_a_model_in_the_middle_of_a_call(scheduler, encode, lane):
    finished = []
    future = started(scheduler, lane, lambda: finished.append(encode()))
    assert future.cancel()
    assert wait([future], 60).done
    assert not finished
    assert scheduler.idle_cores == 1
