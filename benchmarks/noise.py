"""A speaker among distant voices: the words that are lost, and how long a turn stays open."""

from collections import Counter

import numpy as np
from rapidfuzz.distance import Levenshtein

import earmark
from benchmarks.common import arguments, items
from earmark.audio import RATE
from earmark.audio.vad import FRAME
from earmark.evaluation.scoring import words_of
from earmark.pipeline.segmenter import Cut, Segmenter
from tests.support.speech import spaced

TALKERS, PAUSE = 8, 3.5


def waits(audio: np.ndarray, turn_ends: np.ndarray) -> list[float]:
    """Seconds of audio from each clip's end until the segment that holds that end is cut."""
    segmenter, cuts = Segmenter(500), [(len(audio), len(audio))]
    for at in range(0, len(audio), FRAME):
        events = segmenter.feed(audio[at : at + FRAME, None])
        cuts += [(each.end, at + FRAME) for each in events if isinstance(each, Cut)]
    return [(min(at for cut, at in cuts if cut > end - RATE / 2) - end) / RATE for end in turn_ends]


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(clips=120)
    args = parser.parse_args()
    work = items(args)
    turns, others = work[::2], [item.samples / item.samples.std() for item in work[1::2]]
    speech = spaced(*(item.samples / item.samples.std() for item in turns), pause=PAUSE)
    turn_ends = np.cumsum([len(item.samples) + PAUSE * RATE for item in turns]) - PAUSE * RATE
    crowd = sum(np.resize(np.concatenate(others[n::TALKERS]), len(speech)) for n in range(TALKERS))
    said = words_of(" ".join(item.text for item in turns), None)
    with earmark.load(args.model) as recognizer:
        for decibels in (60, 25, 15, 10, 5):
            audio = np.float32(0.04 * (speech + crowd / crowd.std() * 10 ** (-decibels / 20)))
            heard = words_of(recognizer.transcribe(audio).text, None)
            errors = Counter(edit.tag for edit in Levenshtein.editops(said, heard))
            shares = ", ".join(f"{tag} {n / len(said):.1%}" for tag, n in sorted(errors.items()))
            middle, high = np.percentile(waits(audio, turn_ends), [50, 95])
            print(
                f"{decibels} dB quieter, {len(said)} words: WER {errors.total() / len(said):.1%} "
                f"({shares}); turns end after {middle:.1f} s, 95% within {high:.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
