"""Prometheus metrics. No label holds anything that a caller wrote or said."""

import time
from collections import deque

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from earmark.api.admission import Capacity, Kind
from earmark.events import Error, Event, Final
from earmark.pipeline.scheduler import Scheduler

_SECONDS = (0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2.5, 5, 10, 30, 120, 600)


class Metrics:
    def __init__(self, scheduler: Scheduler, capacity: Capacity) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "earmark", registry=registry)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, "earmark", registry=registry, buckets=_SECONDS)

        self.requests = counter("requests", "Requests and streams that ended.", "route", "status")
        self.refusals = counter("refusals", "Requests and messages that were refused.", "code")
        self.audio = counter("audio_seconds", "Audio taken in.", "kind")
        self.segments = counter("segments", "Final segments.", "kind")
        self.hits = counter("keyterm_hits", "Keyterms found in final segments.", "match")
        self.durations = histogram("request_seconds", "The time to answer a request.", "route")
        self.latency = histogram(
            "final_latency_seconds", "From the arrival of a segment's last audio to its final."
        )
        for name, meaning, read in (
            ("queue_depth", "Segments waiting for a core.", lambda: scheduler.queue_depth),
            ("open_streams", "Streams in progress.", lambda: capacity.in_use["stream"]),
            ("open_uploads", "POST requests in progress.", lambda: capacity.in_use["upload"]),
            ("threads", "The cores in use for recognition.", lambda: scheduler.cores),
        ):
            Gauge(name, meaning, (), "earmark", registry=registry).set_function(read)

    def count_final(self, final: Final, kind: Kind) -> None:
        self.segments.labels(kind).inc()
        for hit in final.keyterm_hits:
            self.hits.labels(hit.match).inc()


class StreamMeter:
    """Measures one stream. Positions are seconds of its audio."""

    def __init__(self, metrics: Metrics, position: float) -> None:
        self._metrics, self._position = metrics, position
        # Where each recent frame began, and when it came.
        self._arrivals: deque[tuple[float, float]] = deque(maxlen=4096)

    def frame_arrived(self) -> None:
        self._arrivals.append((self._position, time.monotonic()))

    def heard_up_to(self, position: float) -> None:
        self._metrics.audio.labels("stream").inc(position - self._position)
        self._position = position

    def sent(self, event: Event) -> None:
        if isinstance(event, Error):
            self._metrics.refusals.labels(event.code).inc()
        elif isinstance(event, Final):
            self._metrics.count_final(event, "stream")
            while len(self._arrivals) > 1 and self._arrivals[1][0] < event.audio_end:
                self._arrivals.popleft()
            self._metrics.latency.observe(time.monotonic() - self._arrivals[0][1])
