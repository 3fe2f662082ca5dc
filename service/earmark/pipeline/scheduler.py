"""Shares the cores between live finals, files and work that can be skipped."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from enum import Enum, auto
from typing import Any, TypeVar

from earmark.errors import EarmarkError

T = TypeVar("T")


class Lane(Enum):
    LIVE = auto()
    """Waits only for other live work, so that a long upload cannot hold up a stream."""
    BULK = auto()
    """Starts when a core is free."""


_Job = tuple[Future[Any], Callable[[], Any]]


class Scheduler:
    def __init__(self, cores: int) -> None:
        self.cores = cores
        self._changed = threading.Condition()
        self._waiting: dict[Lane, deque[_Job]] = {lane: deque() for lane in Lane}
        self._running: Counter[Lane] = Counter()
        self._started_at: dict[int, float] = {}
        self._closed = False
        for _ in range(2 * cores):
            threading.Thread(target=self._work, name="recognition", daemon=True).start()

    def submit(self, lane: Lane, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._changed:
            if self._closed:
                raise EarmarkError("The recognizer is closed.")
            self._waiting[lane].append((future, work))
            self._changed.notify()
        return future

    @property
    def queue_depth(self) -> int:
        return sum(map(len, self._waiting.values()))

    @property
    def idle_cores(self) -> int:
        with self._changed:
            return self.cores - self._running.total() - self.queue_depth

    @property
    def has_live_work(self) -> bool:
        return bool(self._running[Lane.LIVE] or self._waiting[Lane.LIVE])

    @property
    def longest_job_seconds(self) -> float:
        """How long the oldest running job has taken: the sign of a worker that hangs."""
        with self._changed:
            now = time.monotonic()
            return now - min(self._started_at.values(), default=now)

    def close(self) -> None:
        """Refuse new work; the threads end once they have done what is waiting."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _next_lane(self) -> Lane | None:
        if self._waiting[Lane.LIVE] and self._running[Lane.LIVE] < self.cores:
            return Lane.LIVE
        if self._waiting[Lane.BULK] and self._running.total() < self.cores:
            return Lane.BULK
        return None

    def _work(self) -> None:
        while self._run_one():
            pass

    def _run_one(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._next_lane() or self._closed)
            if not (lane := self._next_lane()):
                return False
            future, work = self._waiting[lane].popleft()
            self._running[lane] += 1
            self._started_at[threading.get_ident()] = time.monotonic()
        try:
            if future.set_running_or_notify_cancel():
                future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        finally:
            with self._changed:
                self._running[lane] -= 1
                del self._started_at[threading.get_ident()]
                self._changed.notify()
        return True
