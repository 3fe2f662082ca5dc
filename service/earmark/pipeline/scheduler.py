"""Shares the cores between live finals, files and work that can be skipped."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

from earmark.errors import EarmarkError
from earmark.graphs.runtime import Brake

T = TypeVar("T")

# Bulk work leaves this many cores to each live job, whose threads then have room.
_CORES_A_LIVE_JOB = 2
# A bulk job loses at most about this long to live ones, so that busy streams cannot starve a file.
_PATIENCE_SECONDS = 2.0


class Lane(Enum):
    LIVE = auto()
    """Waits only for other live work, so that a long upload cannot hold up a stream."""
    BULK = auto()
    """Stops when live work needs its core, and goes on afterwards."""


@dataclass(eq=False)
class _Job:
    lane: Lane
    work: Callable[[], Any]
    patience: float
    future: Future[Any] = field(default_factory=Future)
    brake: Brake = field(default_factory=Brake)

    @property
    def cores(self) -> int:
        if self.brake.is_on:
            return 0
        return _CORES_A_LIVE_JOB if self.lane is Lane.LIVE else 1


class Scheduler:
    def __init__(self, cores: int) -> None:
        self.cores = cores
        self._changed = threading.Condition()
        self._waiting: dict[Lane, deque[_Job]] = {lane: deque() for lane in Lane}
        self._running: dict[_Job, float] = {}  # With the time at which each began, oldest first.
        self._closed = False
        for lane in [*Lane] * cores:
            threading.Thread(target=self._work, args=[lane], name=lane.name, daemon=True).start()

    def submit(self, lane: Lane, work: Callable[[], T]) -> Future[T]:
        """The future can be cancelled until it is done, which stops the work."""
        job = _Job(lane, work, _PATIENCE_SECONDS if lane is Lane.BULK else 0.0)
        job.future.add_done_callback(partial(self._stop_if_cancelled, job.brake))
        with self._changed:
            if self._closed:
                raise EarmarkError("The recognizer is closed.")
            self._waiting[lane].append(job)
            self._changed.notify_all()
        return job.future

    @property
    def queue_depth(self) -> int:
        return sum(map(len, self._waiting.values()))

    @property
    def idle_cores(self) -> int:
        with self._changed:
            return self.cores - len(self._running) - self.queue_depth

    @property
    def has_live_work(self) -> bool:
        with self._changed:
            running = any(job.lane is Lane.LIVE for job in self._running)
            return running or bool(self._waiting[Lane.LIVE])

    @property
    def longest_job_seconds(self) -> float:
        """How long the oldest running job has taken: the sign of a worker that hangs."""
        with self._changed:
            now = time.monotonic()
            return now - min(self._running.values(), default=now)

    def close(self) -> None:
        """Refuse new work; the threads end once they have done what is waiting."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _work(self, lane: Lane) -> None:
        while self._run_one(lane):
            pass

    def _run_one(self, lane: Lane) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting[lane] or self._closed)
            if not self._waiting[lane]:
                return False
            job = self._waiting[lane].popleft()
            self._running[job] = time.monotonic()
            self._make_room()
        try:
            with job.brake.fitted(partial(self._give_way, job)):
                settle = partial(job.future.set_result, job.work())
        except BaseException as error:
            settle = partial(job.future.set_exception, error)
        with self._changed:
            del self._running[job]
            self._changed.notify_all()
        # Left pending until now, because a running future cannot be cancelled.
        if job.future.set_running_or_notify_cancel():
            settle()
        return True

    @property
    def _free_cores(self) -> int:
        return self.cores - sum(job.cores for job in self._running)

    def _make_room(self) -> None:
        """Stop bulk jobs until the rest fit. The newest have the least to lose."""
        for job in reversed(self._running):
            if self._free_cores < 0 and job.patience > 0:
                job.brake.set(True)

    def _give_way(self, job: _Job, lost_seconds: float) -> None:
        began = time.monotonic() - lost_seconds
        with self._changed:
            self._changed.wait_for(
                lambda: self._free_cores > 0 or job.future.cancelled(), job.patience - lost_seconds
            )
            if job.future.cancelled():
                raise CancelledError
            job.patience -= time.monotonic() - began
            job.brake.set(False)

    def _stop_if_cancelled(self, brake: Brake, future: Future[Any]) -> None:
        if future.cancelled():
            with self._changed:
                brake.set(True)
                self._changed.notify_all()
