"""The long checks, each against a new server on loopback: python -m scripts.soak [CHECK...]

Each prints its figures and PASS or FAIL. `--size 0.02` makes every check a fiftieth as long.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import threading
import time
import wave
from collections import Counter
from contextlib import suppress

import httpx
import numpy as np
import psutil
from websockets.exceptions import InvalidStatus

from earmark.api.service import STREAMS_PER_CORE
from tests.operation.support import begin_post, comes_to_rest, connect, metric, next_event
from tests.support.server import finals, running_server
from tests.support.speech import encode, pcm, say, silence, spaced

SENTENCE = "The train leaves early in the morning, so please bring a warm coat."
CLIP = spaced(say(SENTENCE))
CLIP_SECONDS = len(CLIP) / 16000
MEMORY_MARGIN_MB = 100
SLOWEST_PROBE_SECONDS = 1.0


class Watch(threading.Thread):
    """Samples the server's memory, and the time that its liveness probe takes."""

    def __init__(self, server):
        super().__init__(daemon=True)
        self.server, self.process = server, psutil.Process(server.process.pid)
        self.resting = self.peak = self.megabytes()
        self.slowest_probe, self.stop = 0.0, threading.Event()
        self.start()

    def megabytes(self):
        return self.process.memory_info().rss / 2**20

    def run(self):
        with httpx.Client(timeout=60) as client:
            while not self.stop.wait(0.1):
                self.peak = max(self.peak, self.megabytes())
                probe = client.get(f"{self.server.url}/healthz")
                seconds = probe.elapsed.total_seconds() if probe.is_success else float("inf")
                self.slowest_probe = max(self.slowest_probe, seconds)

    def report(self, flat):
        comes_to_rest(self.server)
        time.sleep(5)
        self.stop.set()
        self.join()
        busy, after = self.process.cpu_percent(1), self.megabytes()
        print(
            f"  memory: {self.resting:.0f} MB at rest, {self.peak:.0f} at peak, {after:.0f} after"
            f"\n  slowest health check: {self.slowest_probe:.2f} s; CPU after: {busy:.0f}%"
        )
        return (
            (self.peak if flat else after) < self.resting + MEMORY_MARGIN_MB
            and self.slowest_probe < SLOWEST_PROBE_SECONDS
            and busy < 10
        )


async def post(client, server, file):
    return await client.post(f"{server.url}/v1/transcribe", files={"file": file})


def is_right(segments, count, every):
    """Each repeat of the sentence is there once, in its own stretch of time."""
    right = sum(
        each["text"] == SENTENCE and abs(each["start"] - index * every) < 1
        for index, each in enumerate(segments)
    )
    print(f"  {len(segments)} segments for {count} sentences; {right} exact in words and time")
    return len(segments) == count and right >= 0.99 * count


async def long_file(server, client, size):
    """A 2-hour file of speech."""
    count = max(round(7200 * size / CLIP_SECONDS), 1)
    with tempfile.TemporaryFile() as file:
        with wave.open(file, "wb") as wav:
            wav.setparams((1, 2, 16000, 0, "NONE", ""))
            for _ in range(count):
                wav.writeframesraw(pcm(CLIP))
        response = await post(client, server, file)
    seconds = response.elapsed.total_seconds()
    print(f"  {response.json()['duration']:.0f} s of audio in {seconds:.1f} s")
    return is_right(response.json()["segments"], count, CLIP_SECONDS)


async def long_stream(server, client, size):
    """An 8-hour stream sent as fast as it is taken: one sentence a minute, and silence between."""
    minute = pcm(np.concatenate([CLIP, silence(60)])[: 60 * 16000])
    count, began = max(round(480 * size), 1), time.monotonic()
    events, code = await server.stream(*[minute] * count, frame_bytes=1 << 15, partials=False)
    print(f"  {events[-1]['audio_end']:.0f} s of audio in {time.monotonic() - began:.0f} s")
    ended = (code, events[-1]["audio_end"]) == (1000, 60 * count)
    return is_right(finals(events), count, 60) and ended


async def disconnects(server, client, size):
    """500 callers who vanish: in a stream, while uploading, and while waiting for the answer."""
    speech, count = np.tile(CLIP, 20), max(round(500 * size), 3)
    wav, before = encode(speech), metric(server, "segments_total")
    files, refused = psutil.Process(server.process.pid).num_fds(), 0
    for number in range(count):
        if number % 3:
            with begin_post(server, len(wav), body=wav[: len(wav) // (number % 3)]):
                await asyncio.sleep(0.1)
            continue
        try:
            async with connect(server) as socket:
                await socket.send(pcm(speech))
                await next_event(socket), await next_event(socket)
                socket.transport.abort()
        except InvalidStatus:
            refused += 1
    comes_to_rest(server)
    done = metric(server, "segments_total") - before
    leaked = psutil.Process(server.process.pid).num_fds() - files
    print(f"  {count} disconnects, {refused} refused; {done:.0f} of {20 * count} segments finished")
    print(f"  open files: {leaked:+d}")
    return done < count and leaked <= 2 and not refused


async def swaps(server, client, size):
    """100 swaps of 10,000 terms."""
    count, taken = max(round(100 * size), 2), 0
    async with connect(server) as socket:
        await socket.recv()
        for swap in range(count):
            terms = [f"Product {swap} model {number}" for number in range(10_000)]
            await socket.send(json.dumps({"type": "set_keyterms", "keyterms": terms}))
            taken += (await next_event(socket)).get("count") == 10_000
    print(f"  {taken} of {count} swaps taken")
    return taken == count


async def overload(server, client, size):
    """Uploads at three times the rate that the server can finish, for five minutes."""
    wav, began = encode(CLIP), time.monotonic()
    await asyncio.gather(*(post(client, server, wav) for _ in range(12)))
    capacity = 12 / (time.monotonic() - began)
    requests, began = [], time.monotonic()
    for number in range(round(3 * capacity * 300 * size)):
        await asyncio.sleep(began + number / (3 * capacity) - time.monotonic())
        requests.append(asyncio.create_task(post(client, server, wav)))
    responses = await asyncio.gather(*requests)
    served = [each for each in responses if each.is_success and each.json()["text"] == SENTENCE]
    refused = [
        each for each in responses if each.status_code == 503 and "Retry-After" in each.headers
    ]
    pace = len(served) / (time.monotonic() - began)
    print(f"  capacity {capacity:.2f} a second; {pace:.2f} a second finished under overload")
    for name, group in (("finished", served), ("refused", refused)):
        slowest = max((each.elapsed.total_seconds() for each in group), default=0)
        print(f"  {len(group)} of {len(responses)} {name}, the slowest in {slowest:.2f} s")
    return refused and len(served) + len(refused) == len(responses) and pace > 0.7 * capacity


async def crowd(server, client, size):
    """Three times the streams that the server admits, each in real time, for five minutes."""
    count, lags = max(round(300 * size / CLIP_SECONDS), 1), []
    audio = pcm(np.tile(CLIP, count))
    callers = 3 * STREAMS_PER_CORE * int(metric(server, "threads"))

    async def speak(socket, began):
        for at in range(0, len(audio), 3200):
            await asyncio.sleep(began + (at + 3200) / 32000 - time.monotonic())
            await socket.send(audio[at : at + 3200])
        await socket.send('{"type": "close"}')

    async def caller(number):
        await asyncio.sleep(
            number * 3 * CLIP_SECONDS / callers if number < callers / 3 else CLIP_SECONDS
        )
        with suppress(InvalidStatus):
            async with connect(server) as socket:
                began, texts = time.monotonic(), []
                speaking = asyncio.create_task(speak(socket, began))
                async for text in socket:
                    if (event := json.loads(text))["type"] == "final":
                        lags.append(time.monotonic() - began - event["audio_end"])
                        texts.append(event["text"])
                await speaking
                return "finished" if texts == [SENTENCE] * count else "wrong"
        return "refused"

    outcomes = Counter(await asyncio.gather(*map(caller, range(callers))))
    median, worst = np.median(lags), max(lags)
    print(f"  {dict(outcomes)}; finals {median:.2f} s behind (median), {worst:.2f} s at worst")
    return outcomes["refused"] and not outcomes["wrong"] and worst < 5


CHECKS = {
    each.__name__: each for each in (long_file, long_stream, disconnects, swaps, overload, crowd)
}


async def run(check, size):
    print(f"{check.__name__}, at size {size:g}: {check.__doc__}", flush=True)
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    with running_server(stderr=subprocess.DEVNULL) as server:
        async with httpx.AsyncClient(timeout=7200, limits=limits) as client, asyncio.timeout(7200):
            # The resting state is that of a server which has used each of its cores.
            await post(client, server, encode(np.tile(CLIP, 6)))
            await server.stream(CLIP, keyterms="Ceph")
            watch = Watch(server)
            passed = await check(server, client, size)
            passed = watch.report(flat=check in (long_file, long_stream)) and bool(passed)
    print(f"{'PASS' if passed else 'FAIL'} {check.__name__}", flush=True)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"default: {' '.join(CHECKS)}")
    parser.add_argument("--size", type=float, default=1.0)
    arguments = parser.parse_args()
    results = [
        asyncio.run(run(CHECKS[name], arguments.size)) for name in arguments.checks or CHECKS
    ]
    sys.exit(not all(results))
