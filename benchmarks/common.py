"""What the benchmarks share: clips, peers that use our decoding and VAD, and fair timing."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Client
from pathlib import Path

import numpy as np
import psutil

from earmark.audio import RATE
from earmark.audio.files import AudioFile
from earmark.evaluation.clips import read_clips, read_lines
from earmark.evaluation.lists import Lists
from earmark.evaluation.scoring import Scorer
from earmark.options import text_of
from earmark.pipeline.file import cut_channels
from earmark.recognizer import usable_cores
from tests.support.server import Server, running_server

CORES = usable_cores()


@dataclass(frozen=True)
class Item:
    file: bytes
    samples: np.ndarray
    text: str
    terms: Mapping[int, Sequence[str]]
    """By list size. The list of 100 is the clip's own, which may be a little longer."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--distractors", type=Path)
    parser.add_argument("--clips", type=int, default=24)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--model", default="parakeet-tdt-0.6b-v3")
    return parser


def items(args: argparse.Namespace) -> list[Item]:
    lists = Lists(read_lines(args.distractors) if args.distractors else ())
    return [
        Item(
            clip.audio.read_bytes(),
            np.concatenate(list(AudioFile(clip.audio)))[:, 0],
            clip.text,
            {0: [], **{n: list(map(text_of, lists.padded(clip, n))) for n in (100, 10_000)}},
        )
        for clip in read_clips([args.manifest], args.clips)
    ]


def serving(model: str, *flags: str) -> AbstractContextManager[Server]:
    return running_server("--model", model, *flags, stderr=subprocess.DEVNULL)


System = Callable[[Item], str]


@dataclass(frozen=True)
class Timing:
    speeds: list[float]
    """Seconds of audio per second, for each round."""
    wer: float | None

    @property
    def speed(self) -> float:
        return statistics.median(self.speeds)

    def __str__(self) -> str:
        wer = "" if self.wer is None else f"  WER {self.wer:.2f}"
        return f"{self.speed:6.1f} ({min(self.speeds):.1f} to {max(self.speeds):.1f}){wer}"


def race(
    systems: Mapping[str, System], work: Sequence[Item], rounds: int, at_once: int = 1
) -> dict[str, Timing]:
    """Systems take turns, clip by clip where they can, so that a noisy moment hits them all."""
    speeds: dict[str, list[float]] = {name: [] for name in systems}
    turns = random.Random(0)  # What ran just before a system affects its speed.
    batches = [[item] for item in work] if at_once == 1 else [work]
    with ThreadPoolExecutor(at_once) as pool:
        for _ in range(rounds):
            spent, texts = dict.fromkeys(systems, 0.0), {name: [] for name in systems}
            for batch in batches:
                for name, system in turns.sample(list(systems.items()), len(systems)):
                    began = time.perf_counter()
                    texts[name] += pool.map(system, batch)
                    spent[name] += time.perf_counter() - began
                    time.sleep(0.03)  # Lets a system's threads stop spinning before the next.
            for name in systems:
                speeds[name].append(sum(item.seconds for item in work) / spent[name])
    timings = {name: Timing(speeds[name], _wer(work, texts[name])) for name in systems}
    for name, timing in timings.items():
        print(f"  {name:52}{timing}", flush=True)
    return timings


def _wer(work: Sequence[Item], texts: Sequence[str]) -> float | None:
    counts = [Scorer(item.text, []).score(text) for item, text in zip(work, texts, strict=True)]
    words = sum(each.other_words for each in counts)
    return 100 * sum(each.other_errors for each in counts) / words if words else None


@dataclass(frozen=True)
class Peer:
    address: str
    process: psutil.Process

    def system(self, terms: int = 0, at_once: int = 1) -> System:
        """Decodes and cuts the file as we do, and gives the peer `at_once` segments at a time."""

        def transcribe(item: Item) -> str:
            def ask(audio: np.ndarray) -> str:
                with Client(self.address) as connection:
                    connection.send((audio, item.terms[terms]))
                    return connection.recv()

            segments = (cut.audio for _, cut in cut_channels(AudioFile(item.file), 500))
            with ThreadPoolExecutor(at_once) as pool:
                return " ".join(pool.map(ask, segments))

        return transcribe


@contextmanager
def peer(python: str, name: str, **settings: object) -> Iterator[Peer]:
    with tempfile.TemporaryDirectory() as scratch:
        address, worker = Path(scratch, "socket"), Path(__file__).with_name("peer_worker.py")
        with subprocess.Popen([python, worker, address, name, json.dumps(settings)]) as process:
            try:
                while not address.exists():
                    if process.poll() is not None:
                        raise SystemExit(f"{name} did not start")
                    time.sleep(0.1)
                yield Peer(str(address), psutil.Process(process.pid))
            finally:
                process.kill()
