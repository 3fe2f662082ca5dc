"""One model through Python, REST and WebSocket, on short, ordinary and long audio, by list size."""

import asyncio
from dataclasses import replace

import numpy as np

import earmark
from benchmarks.against_peers import rest
from benchmarks.common import Item, System, arguments, items, race, serving
from earmark.audio import RATE
from tests.support.server import Server, finals
from tests.support.speech import encode

SIZES = (0, 100, 10_000)


def python(recognizer: earmark.Recognizer, terms: int) -> System:
    return lambda item: recognizer.with_keyterms(item.terms[terms]).transcribe(item.file).text


def websocket(server: Server, terms: int) -> System:
    def transcribe(item: Item) -> str:
        swap = {"type": "set_keyterms", "keyterms": item.terms[terms]}
        events, _ = asyncio.run(
            server.stream(swap, item.samples, frame_bytes=32_000, partials="false")
        )
        return " ".join(final["text"] for final in finals(events))

    return transcribe


def long_file(work: list[Item], minutes: float) -> Item:
    """The clips over and over, in FLAC. It has no reference, so no WER."""
    samples = np.resize(np.concatenate([item.samples for item in work]), round(minutes * 60 * RATE))
    return Item(encode(samples, "flac", "flac"), samples, "", work[0].terms)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--long-minutes", type=float, default=60)
    parser.add_argument("--all-long", action="store_true", help="every list size on each interface")
    args = parser.parse_args()
    work = items(args)
    starts = [item.samples[: 2 * RATE] for item in work]
    short = [
        replace(item, file=encode(start), samples=start, text="")
        for item, start in zip(work, starts, strict=True)
    ]
    with (
        earmark.load(args.model) as recognizer,
        serving(args.model) as server,
    ):
        systems = {
            f"{name}, {terms} terms": system
            for terms in SIZES
            for name, system in (
                ("Python", python(recognizer, terms)),
                ("REST", rest(server, terms)),
                ("WebSocket", websocket(server, terms)),
            )
        }
        for system in systems.values():
            system(short[0])
        print("2 s clips")
        race(systems, short, args.rounds)
        print("Ordinary clips")
        race(systems, work, args.rounds)
        if args.long_minutes:
            print(f"A file of {args.long_minutes:g} minutes")
            chosen = systems if args.all_long else dict(list(systems.items())[::4])
            race(chosen, [long_file(work, args.long_minutes)], 1)


if __name__ == "__main__":
    main()
