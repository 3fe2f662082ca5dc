"""Streams at the pace of speech, with 100 terms and partials: the delay of finals, and capacity."""

import asyncio
import json
import time
from itertools import cycle, islice

import numpy as np
import websockets

from benchmarks.against_peers import rest
from benchmarks.common import CORES, Item, arguments, items, race, serving
from benchmarks.interfaces import long_file
from earmark.audio import RATE
from earmark.models.base import MAX_SEGMENT_SECONDS
from tests.support.server import Server
from tests.support.speech import pcm, spaced

PAUSE, KEPT_SILENCE = 1.2, 0.256


async def play(
    server: Server, item: Item, audio: np.ndarray, frame_seconds: float, wait: float = 0.0
) -> tuple[list[tuple[float, float]], int]:
    """Each final's end and arrival on the audio's clock, and the number of partials."""
    await asyncio.sleep(wait)
    data, size = pcm(audio), 2 * round(frame_seconds * RATE)
    async with websockets.connect(server.ws_url(), ping_timeout=None) as socket:
        await socket.send(json.dumps({"type": "set_keyterms", "keyterms": item.terms[100]}))
        began = time.perf_counter()

        async def send() -> None:
            for at in range(0, len(data), size):
                await asyncio.sleep(began + (at + size) / 2 / RATE - time.perf_counter())
                await socket.send(data[at : at + size])
            await socket.send('{"type": "close"}')

        sending = asyncio.create_task(send())
        events = [(json.loads(text), time.perf_counter() - began) async for text in socket]
        await sending
    arrivals = [(ended_at(event), at) for event, at in events if event["type"] == "final"]
    return arrivals, sum(event["type"] == "partial" for event, _ in events)


def ended_at(final: dict) -> float:
    """A segment that is too long ends at the limit, though it is then cut at an earlier lull."""
    if final["reason"] == "length":
        return final["start"] + MAX_SEGMENT_SECONDS
    return final["audio_end"]


def end_of_speech(samples: np.ndarray) -> float:
    """The end of the last 20 ms within 25 dB of the loudest, which owes nothing to our VAD."""
    power = (samples[: len(samples) // 320 * 320].reshape(-1, 320) ** 2).mean(axis=1)
    return (np.flatnonzero(power > power.max() / 10**2.5)[-1] + 1) * 0.02


async def latency(server: Server, work: list[Item], title: str) -> None:
    audio = spaced(*(item.samples for item in work), pause=PAUSE)
    arrivals, _ = await play(server, work[0], audio, 0.02)
    by_detector, by_level, start = [], [], 0.0
    for item in work:
        ended, start = start + end_of_speech(item.samples), start + item.seconds + PAUSE
        audio_end, at = max(each for each in arrivals if each[0] < start - 0.4)
        by_detector.append(at - (audio_end - KEPT_SILENCE))
        by_level.append(at - ended)
    for name, delays in (("the detector", by_detector), ("level", by_level)):
        middle, high = 1000 * np.percentile(delays, [50, 95])
        print(f"{title}, end of speech by {name}: median {middle:.0f} ms, 95% {high:.0f} ms")


async def latency_beside_an_upload(server: Server, work: list[Item]) -> None:
    upload, stop = long_file(work, 10), asyncio.Event()

    async def keep_uploading() -> None:
        while not stop.is_set():
            await asyncio.to_thread(rest(server), upload)

    uploading = asyncio.create_task(keep_uploading())
    await latency(server, work, "Beside long uploads")
    stop.set()
    await uploading


async def capacity(server: Server, work: list[Item], streams: int, seconds: float) -> None:
    def speech(first: int) -> np.ndarray:
        clips = islice(cycle(work), first, first + len(work))
        return np.resize(np.concatenate([item.samples for item in clips]), round(seconds * RATE))

    runs = await asyncio.gather(
        *(
            play(server, work[n % len(work)], speech(n), 0.1, wait=10 * n / streams)
            for n in range(streams)
        )
    )
    delays = [at - audio_end for arrivals, _ in runs for audio_end, at in arrivals]
    print(
        f"{streams} streams: {len(delays)} finals, 95% {np.percentile(delays, 95):.2f} s "
        f"and at most {max(delays):.2f} s after their audio; {sum(n for _, n in runs)} partials",
        flush=True,
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--streams", type=int, nargs="*", default=[10 * CORES])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--skip-latency", action="store_true")
    args = parser.parse_args()
    work = items(args)
    with serving(args.model, "--max-streams", "1000") as server:
        race({"files, 100 terms, all cores busy": rest(server, 100)}, work, args.rounds, CORES + 1)
        if not args.skip_latency:
            asyncio.run(latency(server, work, "One stream"))
            asyncio.run(latency_beside_an_upload(server, work))
        for streams in args.streams:
            asyncio.run(capacity(server, work, streams, args.seconds))


if __name__ == "__main__":
    main()
