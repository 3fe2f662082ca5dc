"""Which work streams and files give the scheduler, and which they take back."""

import asyncio
import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

import pytest

from earmark import Recognizer
from earmark.events import StreamOptions
from earmark.pipeline import stream as streaming
from earmark.pipeline.scheduler import Lane
from tests.support.speech import pcm, say, silence, spaced

SENTENCE = "Please send the report before Friday."


class Stalled:
    """A scheduler with idle cores, whose work never ends."""

    cores = idle_cores = 2

    def __init__(self):
        self.lanes, self.futures, self.has_work = [], [], threading.Event()

    def submit(self, lane, work):
        self.lanes.append(lane)
        self.futures.append(Future())
        self.has_work.set()
        return self.futures[-1]


@pytest.fixture
def scheduler():
    return Stalled()


@pytest.fixture
def recognizer(parakeet, scheduler):
    return Recognizer(parakeet.borrower.model, parakeet.card, scheduler)


def play(stream, audio):
    async def send():
        data = pcm(audio)
        for at in range(0, len(data), 1024):
            await stream.send_audio(data[at : at + 1024])

    asyncio.run(send())


@pytest.mark.parametrize(
    ("seconds_apart", "lanes"),
    [(0, [Lane.LIVE, Lane.BULK, Lane.BULK]), (60, [Lane.LIVE, Lane.LIVE, Lane.BULK])],
    ids=["rushing", "slow"],
)
def test_a_stream_with_a_backlog_leaves_the_live_lane(
    recognizer, scheduler, monkeypatch, seconds_apart, lanes
):
    clock = iter(1000 + step * seconds_apart for step in range(9))
    monkeypatch.setattr(streaming, "monotonic", clock.__next__)
    play(recognizer.stream(StreamOptions(partials=False)), spaced(*[say(SENTENCE)] * 3))
    assert scheduler.lanes == lanes


def test_a_pause_stops_the_partial_and_leaving_stops_the_early_final(recognizer, scheduler):
    stream = recognizer.stream()
    play(stream, say(SENTENCE))
    while Lane.LIVE not in scheduler.lanes:
        play(stream, silence(0.032))
    assert scheduler.lanes == [Lane.BULK, Lane.LIVE]
    assert [future.cancelled() for future in scheduler.futures] == [True, False]
    stream.abandon()
    assert scheduler.futures[1].cancelled()


def test_cancelling_a_file_stops_the_segment_that_it_waits_for(recognizer, scheduler):
    job = recognizer.open(say(SENTENCE))
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(job.transcript)
        assert scheduler.has_work.wait(30)
        with pytest.raises(TimeoutError):
            reading.result(0.2)
        job.cancel()
        stopped = scheduler.futures[0].cancelled()
        scheduler.futures[0].cancel()
        assert stopped
        assert isinstance(reading.exception(30), CancelledError)
