"""Audio on which speech servers are known to lose words."""

import re

import numpy as np
import pytest

from earmark.audio import RATE
from earmark.models.base import Decoding, Model, Query
from earmark.pipeline.file import cut_channels
from earmark.pipeline.heard import Heard
from earmark.pipeline.utterance import Utterance
from earmark.search import Hypothesis, Token
from tests.support.speech import say, silence, spaced
from tests.support.toys import BYTES

SENTENCE = "Please send the report before Friday."


def words(text):
    return re.findall(r"[\w']+", text.lower())


def breathless(samples):
    """Without the quiet at either end."""
    loud = np.flatnonzero(np.abs(samples) > 0.02)
    return samples[loud[0] : loud[-1]]


def cuts(audio):
    return [cut for _, cut in cut_channels([audio[:, None]], 500)]


def test_digital_silence_around_a_clip_changes_no_word(parakeet):
    clip, pads = say("Call me back later."), [silence(step * 0.04) for step in range(26)]
    for padded in [[pad, clip] for pad in pads] + [[clip, pad] for pad in pads]:
        assert words(parakeet.transcribe(np.concatenate(padded)).text) == words(
            "call me back later"
        )


def test_speech_from_the_first_sample_to_the_last(parakeet):
    assert words(parakeet.transcribe(breathless(say(SENTENCE))).text) == words(SENTENCE)


@pytest.mark.parametrize("pause", [0.1, 0.4, 0.7])
@pytest.mark.parametrize("voice", ["ljspeech", "john"])
def test_a_last_word_15_db_quieter(parakeet, voice, pause):
    quiet = say("Tomorrow.", voice) * 10 ** (-15 / 20)
    audio = np.concatenate([say("We will talk about the plan,", voice), silence(pause), quiet])
    assert words(parakeet.transcribe(spaced(audio)).text)[-2:] == ["plan", "tomorrow"]


def test_a_quarter_second_no(parakeet):
    no = breathless(say("No!", "john"))[: RATE // 4]
    assert words(parakeet.transcribe(spaced(silence(0), no)).text) == ["no"]


@pytest.mark.parametrize("after_loud_speech", [False, True])
def test_a_recording_that_peaks_at_minus_45_dbfs(parakeet, after_loud_speech):
    clip = say(SENTENCE)
    quiet = np.round(clip / np.abs(clip).max() * 10 ** (-45 / 20) * 32768) / 32768
    clips = [clip, quiet] if after_loud_speech else [quiet]
    assert words(parakeet.transcribe(spaced(*clips)).text) == words(SENTENCE) * len(clips)


@pytest.mark.parametrize("term", ["Okta", "Kafka"])
def test_a_faint_lone_term_that_both_the_detector_and_the_model_doubt(parakeet, term):
    clip = say(f"{term}.", "john")
    audio = np.pad(clip / clip.std(), RATE)
    audio = (audio + np.random.default_rng(0).normal(0, 0.18, len(audio))) * 10 ** (-60 / 20)
    assert term in parakeet.with_keyterms([term]).transcribe(audio).text


def test_a_term_slid_across_a_forced_cut_appears_once(parakeet):
    filler = breathless(say("and the weather was fine when we walked along the river"))
    term = breathless(say("and then we met Kamala Devi at the station"))
    biased = parakeet.with_keyterms(["Kamala Devi"])
    for seconds in (27.6, 28.4, 29.0):
        before = np.tile(filler, 12)[-round(seconds * RATE) :]
        transcript = biased.transcribe(np.concatenate([before, term, filler]))
        assert len(transcript.segments) == 2
        assert transcript.text.count("Kamala Devi") == 1


def test_eleven_minutes_with_no_pause_are_cut_between_words_with_nothing_lost():
    clip = np.concatenate([breathless(say(SENTENCE)), silence(0.15)])
    audio = np.tile(clip, 660 * RATE // len(clip))
    found = cuts(audio)
    assert max(len(cut.audio) for cut in found) <= 30 * RATE
    assert np.array_equal(np.concatenate([cut.audio for cut in found]), audio)
    assert all(np.abs(cut.audio[-160:]).max() < 0.02 for cut in found)


def test_times_are_right_after_ten_minutes_of_silence(parakeet):
    clip = say(SENTENCE)
    first, second = parakeet.transcribe(np.concatenate([clip, silence(600), clip])).segments
    assert first.text == second.text == SENTENCE
    shifts = [b.start - a.start for a, b in zip(first.words, second.words, strict=True)]
    assert shifts == pytest.approx([600 + len(clip) / RATE] * 6, abs=0.1)


class Deaf(Model):
    """Hears a word only in audio of at most `longest` seconds."""

    alphabet = BYTES

    def __init__(self, longest):
        self.longest = longest

    def encode(self, audio):
        return len(audio) / RATE

    def decode(self, seconds, query):
        tokens = (Token(ord("a") + 1, -1.0, 0.0, 0.1),) if seconds <= self.longest else ()
        return Decoding(Hypothesis(tokens, -1.0))


@pytest.mark.parametrize(("longest", "text"), [(3.7, "a"), (3.0, "a a"), (0.0, "")])
def test_voiced_audio_with_no_text_is_retried_with_other_bounds(longest, text):
    audio = np.random.default_rng(0).normal(size=4 * RATE).astype(np.float32)
    result = Utterance(Deaf(longest), audio, speech=[1.0] * 125).decode(Query())
    assert Heard(result.hypothesis.tokens, BYTES).text == text


def test_a_voice_with_no_words_leaves_an_empty_segment(parakeet, monkeypatch):
    monkeypatch.setattr(parakeet.borrower.model, "decode", lambda *_: Decoding(Hypothesis((), 0.0)))
    [segment] = parakeet.transcribe(spaced(silence(0), say(SENTENCE))).segments
    assert (segment.text, round(segment.start)) == ("", 1)


@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("voice", ["john", "cori"])
@pytest.mark.parametrize(
    "text", ["She takes it every morning.", SENTENCE, "First of all,", "On Monday evening,"]
)
def test_no_word_is_added_where_the_speaker_stops(parakeet, text, voice, noise):
    audio = spaced(say(text, voice))
    audio = audio + np.random.default_rng(0).normal(0, noise, len(audio))
    for recognizer in (parakeet, parakeet.with_keyterms(["Ceph"])):
        assert words(recognizer.transcribe(audio).text)[-1] == words(text)[-1]
