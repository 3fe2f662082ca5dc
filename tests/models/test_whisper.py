"""whisper-base on its real weights."""

import numpy as np
import pytest

import earmark
from earmark.audio import RATE
from earmark.audio.features import whisper_power
from earmark.models.base import Query
from earmark.models.whisper.window import FRAMES, window
from earmark.pipeline.utterance import Utterance
from tests.support.speech import encode, say, silence, spaced

SENTENCE = "Please ask Kaitlyn about the old garden."
OTHER_TERMS = ["Quarnby", "etcd", "Xarelto", "Istio", "Grafana", "Siobhan", "Ceph", "Tirzepatide"]


@pytest.fixture(scope="module")
def whisper():
    with earmark.load("whisper-base") as recognizer:
        yield recognizer


def words(transcript):
    return [word for segment in transcript.segments for word in segment.words]


def test_it_detects_the_language_and_takes_a_hint(whisper):
    audio = encode(say(SENTENCE))
    detected, held = (
        whisper.transcribe(audio),
        whisper.with_options(language="de").transcribe(audio),
    )
    assert (detected.language, detected.language_applied) == ("en", False)
    assert (held.language, held.language_applied) == ("de", True)


def test_word_times_agree_with_parakeets_and_leave_a_pause_out(whisper, parakeet):
    first = say("The weather was cold")
    audio = encode(np.concatenate([first, silence(0.25), say("and nobody came to the station.")]))
    ours, theirs = words(whisper.transcribe(audio)), words(parakeet.transcribe(audio))
    assert [word.start for word in ours] == pytest.approx([word.start for word in theirs], abs=0.25)
    assert ours[3].end < len(first) / RATE + 0.05 < ours[4].start
    assert all(word.start < word.end for word in ours)


def test_the_prompt_mode_spells_a_term_in_every_segment_and_earns_nothing(whisper):
    prompted = whisper.with_keyterms(["Quarnby", "Kaitlyn"], biasing="prompt")
    result = prompted.transcribe(encode(spaced(say(SENTENCE), say("I saw Kaitlyn today."))))
    assert result.text.lower() == f"{SENTENCE} I saw Kaitlyn today.".lower()
    hits = [hit for segment in result.segments for hit in segment.keyterm_hits]
    assert [(hit.heard, hit.reward) for hit in hits] == [("Kaitlyn", 0)] * 2


def test_the_heaviest_list_is_not_recited(whisper):
    heavy = whisper.with_keyterms(["Kaitlyn", *OTHER_TERMS], keyterm_boost=20)
    assert heavy.transcribe(encode(say(SENTENCE))).text.rstrip(".") == SENTENCE.rstrip(".")


@pytest.mark.parametrize("kind", ["noise", "hum"])
def test_sound_that_gets_past_voice_detection_is_not_given_words(kind, whisper):
    noise = np.random.default_rng(0).normal(0, 0.1, 2 * RATE)
    audio = noise if kind == "noise" else np.sin(np.arange(2 * RATE) * 0.05) + noise / 30
    utterance = Utterance(whisper.borrower.model, audio.astype(np.float32))
    assert utterance.decode(Query()).hypothesis.tokens == ()


def test_a_phrase_said_many_times_is_written_as_many_times(whisper):
    audio = np.concatenate([say("We are going to the old market.")] * 6)
    assert whisper.transcribe(encode(audio)).text.lower().count("old market") == 6


@pytest.mark.parametrize("samples", [1_600, 100_001, 466_000, 478_000, 480_000])
def test_a_thinned_window_keeps_all_the_speech_and_counts_every_frame(samples):
    audio, sources, positions, log_counts = window(np.ones(samples, np.float32), 8)
    heard = -(-samples // 320)
    assert positions[:heard].tolist() == sources[:heard].tolist() == list(range(heard))
    assert np.exp(log_counts).sum() == pytest.approx(FRAMES)
    assert sources.max() < len(whisper_power(audio)) / 2


@pytest.mark.parametrize(("english", "expected"), [(-2.0, "en"), (-5.0, "ms")])
def test_a_doubtful_language_gives_way_to_english_that_fits_the_speech(english, expected, whisper):
    model = whisper.borrower.model
    encoded = model.encode(say("Do you suppose a reform of character comes with the estate?"))
    scores, tokens = encoded.decoder.logprobs[0], model._language_tokens
    scores[tokens["ms"]], scores[tokens["en"]] = -0.1, english
    assert model.decode(encoded, Query()).language == expected
