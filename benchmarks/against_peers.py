"""Our server against the peers of one model, in one run, on the same clips and cores.

Each peer runs in several settings, and its best one makes the ratio. We are timed through REST.
"""

import argparse
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial

import httpx
import psutil

from benchmarks.common import CORES, Item, Peer, System, arguments, items, peer, race, serving
from tests.support.server import Server

Start = Callable[..., Peer]
_HTTP = httpx.Client(timeout=3600)


def rest(server: Server, terms: int = 0, **options: object) -> System:
    def transcribe(item: Item) -> str:
        fields = {"keyterms": json.dumps(item.terms[terms]), **options}
        url = f"{server.url}/v1/transcribe"
        reply = _HTTP.post(url, data=fields, files={"file": item.file})
        return reply.raise_for_status().json()["text"]

    return transcribe


def compare(
    title: str,
    ours: System,
    theirs: Mapping[str, System],
    work: Sequence[Item],
    rounds: int,
    at_once: int = 1,
) -> None:
    print(title)
    systems = {"earmark": ours, **theirs}
    for system in systems.values():
        system(work[0])
    timings = race(systems, work, rounds, at_once)
    best = max(timings[name].speed for name in theirs)
    print(f"  ratio to the best setting: {timings['earmark'].speed / best:.2f}", flush=True)


def parakeet(server: Server, start: Start, args: argparse.Namespace, work: list[Item]) -> None:
    onnx_asr = partial(start, "onnx_asr", models=args.peer_models)
    wide, calm, narrow = (
        onnx_asr(threads=CORES),
        onnx_asr(threads=CORES, spin=False),
        onnx_asr(threads=1),
    )
    theirs = {
        "onnx-asr, all threads": wide.system(),
        "onnx-asr, all threads, no spinning": calm.system(),
        "onnx-asr, the same, segments at once": calm.system(at_once=CORES),
    }
    compare("No terms, one request at a time", rest(server), theirs, work, args.rounds)
    memory = [
        each.memory_info().rss >> 20 for each in (psutil.Process(server.process.pid), wide.process)
    ]
    print(f"Resident MB: earmark {memory[0]}, onnx-asr {memory[1]}: {memory[0] / memory[1]:.2f}")
    theirs = {"onnx-asr, a thread a request": narrow.system()}
    compare("No terms, all cores busy", rest(server), theirs, work, args.rounds, CORES + 1)
    sherpa = start("sherpa_onnx", models=args.peer_models, threads=CORES)
    theirs = {
        "sherpa-onnx hotwords": sherpa.system(100),
        "sherpa-onnx hotwords, segments at once": sherpa.system(100, CORES),
    }
    compare("100 terms, one request at a time", rest(server, 100), theirs, work, args.rounds)


def whisper(server: Server, start: Start, args: argparse.Namespace, work: list[Item]) -> None:
    for beam in args.beam_size or [1]:
        folder = f"{args.peer_models}/{args.model}"
        wide = start("faster_whisper", folder=folder, threads=CORES, beam_size=beam)
        ours = rest(server, language="en", beam_size=beam)
        compare(f"Beam {beam}", ours, {"faster-whisper int8": wide.system()}, work, args.rounds)


def wav2vec2(server: Server, start: Start, args: argparse.Namespace, work: list[Item]) -> None:
    wide = start("pyctcdecode", repository=f"facebook/{args.model}", threads=CORES)
    theirs = {"transformers with pyctcdecode hotwords": wide.system(100)}
    compare("100 terms, beam 8", rest(server, 100), theirs, work, args.rounds)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--peer-models", required=True)
    parser.add_argument("--beam-size", type=int, action="append", help="for Whisper")
    args = parser.parse_args()
    family = {"parakeet": parakeet, "whisper": whisper, "wav2vec2": wav2vec2}[
        args.model.split("-")[0]
    ]
    with ExitStack() as stack:
        server = stack.enter_context(serving(args.model))

        def start(name: str, **settings: object) -> Peer:
            return stack.enter_context(peer(args.peer_python, name, **settings))

        family(server, start, args, items(args))


if __name__ == "__main__":
    main()
