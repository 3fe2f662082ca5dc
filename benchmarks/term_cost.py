"""What terms cost: in a request through REST, and to install."""

import timeit

from tokenizers import Tokenizer

import earmark
from benchmarks.against_peers import rest
from benchmarks.common import arguments, items, race, serving
from earmark.models.loading import default_cache_dir, prepare


def main() -> None:
    args = arguments(__doc__).parse_args()
    work = items(args)
    with earmark.load(args.model) as recognizer:
        beam, terms = recognizer.borrower.model.tuning.beam_size, work[0].terms[10_000]
        _, folder = prepare(args.model, "int8", default_cache_dir())
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        encoding, installing = (
            1000 * min(timeit.repeat(job, "import gc; gc.enable()", number=1, repeat=30))
            for job in (
                lambda: tokenizer.encode_batch(terms),
                lambda: recognizer.with_keyterms(terms),
            )
        )
    print(f"10,000 terms: {installing:.1f} ms to install, {encoding:.1f} ms to encode")

    with serving(args.model) as server:
        systems = {
            "no terms, greedy": rest(server),
            "no terms, same beam": rest(server, beam_size=beam),
            "100 terms": rest(server, 100),
            "10,000 terms": rest(server, 10_000),
        }
        for system in systems.values():
            system(work[0])
        greedy, same_beam, *listed = race(systems, work, args.rounds).values()
    for name, timing in zip(list(systems)[2:], listed, strict=True):
        over_beam, over_greedy = (each.speed / timing.speed - 1 for each in (same_beam, greedy))
        print(f"{name}: {over_beam:+.1%} at the same beam size, {over_greedy:+.1%} over greedy")


if __name__ == "__main__":
    main()
