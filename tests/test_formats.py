import io
import re

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.formats import render
from earmark.results import KeytermSummary, Segment, Transcript, Word


def transcript(text, seconds=0.3, start=0.0, timed=True):
    def at(index):
        return round(start + index * seconds, 3) if timed else None

    words = [
        Word(text=word, start=at(index), end=at(index + 1), confidence=1)
        for index, word in enumerate(text.split())
    ]
    end = start + len(words) * seconds + 1
    scores = {"acoustic_score": 0, "completion_reward": 0, "keyterm_hits": ()}
    segment = Segment(id=0, start=start, end=end, text=text, words=words, **scores)
    summary = KeytermSummary(count=0, boost=0)
    return Transcript.of(
        [segment], model="m", duration=end, language_applied=False, keyterms=summary
    )


def played(transcript, format):
    """The cues as FFmpeg reads them: start, end, and text with any styling as {\\tags}."""
    data = io.BytesIO(render(transcript, format).encode())
    with av.open(data, format={"srt": "srt", "vtt": "webvtt"}[format]) as file:
        return [
            (packet.pts / 1000, (packet.pts + packet.duration) / 1000, text.split(",", 8)[8])
            for packet in file.demux()
            if packet.size
            for text in [packet.decode()[0].ass.decode()]
        ]


def test_the_exact_layout():
    spoken = transcript("Restart etcd first.", start=3661.5)
    assert render(spoken, "text") == "Restart etcd first.\n"
    assert render(spoken, "srt") == "1\n01:01:01,500 --> 01:01:02,400\nRestart etcd first.\n"
    assert render(spoken, "vtt") == (
        "WEBVTT\n\n01:01:01.500 --> 01:01:02.400\nRestart etcd first.\n"
    )
    assert Transcript.model_validate_json(render(spoken, "json")) == spoken


def test_no_words_make_no_cue():
    assert (render(transcript(""), "srt"), render(transcript(""), "vtt")) == ("", "WEBVTT\n")


@pytest.mark.parametrize("format", ["srt", "vtt"])
@given(
    words=st.lists(st.from_regex(r"[a-zé]{1,14}[.,]?", fullmatch=True), min_size=1, max_size=60),
    seconds=st.sampled_from([0.04, 0.3, 1.5]),
)
def test_cues_hold_every_word_once_and_can_be_read(format, words, seconds):
    cues = played(transcript(" ".join(words), seconds), format)
    assert [word for *_, text in cues for word in text.replace(r"\N", " ").split()] == words
    times = [time for start, end, _ in cues for time in (start, end)]
    assert times == sorted(times)
    for start, end, text in cues:
        lines = text.split(r"\N")
        assert 0 < end - start <= 7.001
        assert len(lines) <= 2
        assert max(map(len, lines)) <= 42


def test_a_short_word_stays_up_long_enough_to_read():
    assert played(transcript("No.", 0.08), "srt") == [(0, 0.8, "No.")]


def test_untimed_words_take_their_segments_times():
    assert played(transcript("Hello there.", timed=False), "vtt") == [(0, 1.6, "Hello there.")]


@pytest.mark.parametrize("format", ["srt", "vtt"])
@pytest.mark.parametrize(
    "term", ["<b>bold</b>", r"{\an8}top", r"C:\New", "00:00:01,000 --> 00:00:02,000", "R&D"]
)
def test_a_term_stays_text(format, term):
    ((*_, text),) = played(transcript(f"a {term} z"), format)
    assert not re.search(r"(?<!\\)\{\\[a-z]|\\N", text)
    assert re.findall("[a-zA-Z0-9&]", text) == re.findall("[a-zA-Z0-9&]", f"a {term} z")
