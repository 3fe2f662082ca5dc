"""A speaker in a room where others are talking."""

from functools import cache

import numpy as np
import pytest

from earmark.audio import RATE
from earmark.audio.vad import FRAME
from earmark.pipeline.pauses import Endpoint, Frame
from earmark.pipeline.segmenter import Cut, Segmenter
from tests.support.speech import VOICES, say, spaced

TURNS = [
    ("Please send the report before Friday.", "john"),
    ("The train to the coast leaves in the morning.", "ljspeech"),
    ("Nobody told me that the shop was closed.", "john"),
    ("We should paint the kitchen this summer.", "ljspeech"),
]
CHATTER = "and then everybody walked along the river while the children argued about their dinner"


@cache
def crowd(each_voice):
    talkers = [np.resize(say(CHATTER, voice), 40 * RATE) for voice in VOICES]
    mixed = sum(np.roll(each, 9001 * n) for n, each in enumerate(talkers * each_voice))
    return mixed / mixed.std()


def in_a_crowd(quieter_db, each_voice, pause=3.5):
    """The audio, and the sample at which each turn ends."""
    turns = [say(*turn) / say(*turn).std() for turn in TURNS]
    audio = spaced(*turns, pause=pause)
    ends = np.cumsum([len(turn) + pause * RATE for turn in turns]) - pause * RATE
    others = crowd(each_voice)[: len(audio)] * 10 ** (-quieter_db / 20)
    return np.float32(0.04 * (audio + others)), ends


def cuts_and_their_times(audio, block=FRAME):
    segmenter, found = Segmenter(500), []
    for at in range(0, len(audio), block):
        events = segmenter.feed(audio[at : at + block, None])
        found += [(each, at + block) for each in events if isinstance(each, Cut)]
    return found + [(cut, len(audio)) for cut in segmenter.finalize()]


@pytest.mark.parametrize("quieter_db", [20, 25])
def test_a_turn_ends_though_a_murmur_goes_on(parakeet, quieter_db):
    audio, ends = in_a_crowd(quieter_db, each_voice=2)
    found = cuts_and_their_times(audio)
    for end in ends:
        assert min(at for cut, at in found if cut.end > end - RATE / 2) < end + 1.1 * RATE
    text = parakeet.transcribe(audio).text
    assert [turn for turn, _ in TURNS if turn not in text] == []


def test_cuts_in_a_murmur_do_not_depend_on_the_size_of_frames():
    audio, _ = in_a_crowd(20, each_voice=2)
    small, large = (cuts_and_their_times(audio, block) for block in (333, 50_000))
    assert [(cut.start, cut.end, cut.speech) for cut, _ in small] == [
        (cut.start, cut.end, cut.speech) for cut, _ in large
    ]


def test_a_much_quieter_speaker_is_no_murmur():
    audio = np.concatenate([say(*TURNS[0]), say(*TURNS[1]) / 30])
    assert len(cuts_and_their_times(audio)) == 1


@pytest.mark.parametrize("quieter_db", [8, 10])
@pytest.mark.parametrize("terms", [[], ["Kitchen Report", "paint the kitchen"]])
def test_no_sentence_is_skipped_in_a_loud_crowd(parakeet, quieter_db, terms):
    audio, _ = in_a_crowd(quieter_db, each_voice=3)
    transcript = parakeet.with_keyterms(terms).transcribe(audio)
    assert [transcript.text.count(turn[:-1]) for turn, _ in TURNS] == [1] * len(TURNS)
    assert (transcript.completion_reward > 0) == bool(terms)
    starts = [word.start for segment in transcript.segments for word in segment.words]
    assert starts == sorted(starts)


@pytest.mark.parametrize(
    ("endpointing_ms", "speech", "ends_after_ms"),
    [(500, 0.01, 500), (500, 0.1, 596), (100, 0.1, 120), (5000, 0.1, 5096)],
)
def test_a_pause_gets_a_little_longer_if_the_detector_stirs(endpointing_ms, speech, ends_after_ms):
    endpoint, frame = Endpoint(endpointing_ms), Frame(0, np.zeros(FRAME), speech, 0.0)
    pause = ends_after_ms * RATE // 1000
    assert endpoint.is_reached(pause, frame)
    assert not endpoint.is_reached(pause - 1, frame)


def test_a_murmur_is_cut_just_after_the_speaker_however_long_the_endpointing():
    heard = [(0.99, 1.0)] * 40 + [(0.4, 0.05 - 1e-4 * n) for n in range(328)]
    frames = [Frame(n * FRAME, np.zeros(FRAME), *each) for n, each in enumerate(heard)]
    assert Endpoint(10_000).lull_in_murmur(frames[:-1]) is None
    assert 0.2 < (Endpoint(10_000).lull_in_murmur(frames) - 40 * FRAME) / RATE < 0.6
