"""Terms on the real model, through a running server."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
import websockets

from earmark.audio import RATE
from tests.biasing.test_passage import PASSAGES
from tests.support.server import finals
from tests.support.speech import say, silence, spaced

KYVERNO = "The policies now live in kyverno."
FIFTY = [f"{start}{end}" for start in ("Zan", "Kor", "Mel", "Dov", "Pex") for end in "abdegilnot"]


def hits(result):
    return [hit for segment in result["segments"] for hit in segment["keyterm_hits"]]


def test_jargon_is_heard_wrongly_without_its_term_and_rightly_with_it(server):
    plain = server.transcribe(say(KYVERNO))
    biased = server.transcribe(say(KYVERNO), keyterms="Kyverno")
    assert "kyverno" not in plain["text"].lower()
    assert biased["text"] == "The policies now live in Kyverno."
    [hit], word = hits(biased), biased["segments"][0]["words"][-1]
    assert (hit["start"], hit["end"]) == (word["start"], word["end"])
    assert 0 < hit["confidence"] < 0.5
    assert biased["acoustic_score"] < 0
    assert plain["completion_reward"] == 0


def test_the_reward_is_the_weight_times_the_models_own_tokens(server):
    options = {"keyterms": [{"text": "FastConformer", "weight": 1.5}]}
    [term] = httpx.post(f"{server.url}/v1/keyterms/preview", json=options).json()["terms"]
    result = server.transcribe(say("It is a fast conformer."), keyterms="FastConformer:1.5")
    [hit] = hits(result)
    assert hit["reward"] == result["completion_reward"] == 1.5 * len(term["tokens"])
    assert (hit["match"], hit["heard"].lower().replace(" ", "")) == ("spelling", "fastconformer")
    assert [word["text"] for word in result["segments"][0]["words"]][-1] == "FastConformer."


def test_an_alias_is_written_as_its_term_and_only_an_alias_changes_an_everyday_word(server):
    audio = say("She took a lift to the airport.")
    assert "lift" in server.transcribe(audio, keyterms="Lyft")["text"]
    aliased = json.dumps([{"text": "Lyft", "sounds_like": ["lift"]}])
    assert server.transcribe(audio, keyterms=aliased)["text"] == "She took a Lyft to the airport."


@pytest.mark.parametrize("beam_size", [1, 4])
def test_a_boost_of_zero_gives_the_unbiased_result(server, beam_size):
    plain = server.transcribe(say(KYVERNO), beam_size=beam_size)
    off = server.transcribe(say(KYVERNO), keyterms="Kyverno", keyterm_boost=0, beam_size=beam_size)
    assert off["segments"] == plain["segments"]


def test_the_ramp_finds_a_term_with_greedy_search(server):
    result = server.transcribe(say(KYVERNO), keyterms="Kyverno", biasing="ramp", beam_size=1)
    assert "Kyverno" in result["text"]


def test_a_passage_gives_terms(server):
    result = server.transcribe(say(KYVERNO), context=PASSAGES[0] + " We blame Kyverno.")
    assert sorted(result["keyterms"]["from_context"]) == ["Ceph", "Kubernetes", "Kyverno", "etcd"]
    assert "Kyverno" in result["text"]


def sounds_with_no_speech():
    time = np.arange(3 * RATE) / RATE
    notes = np.repeat([262, 330, 392, 523, 440, 349], RATE // 2)
    music = sum(np.sin(2 * np.pi * notes * n * time) / n for n in range(1, 6))
    noise = np.random.default_rng(0).normal(size=len(time))
    return {
        "zeros": silence(3),
        "noise": noise * 0.1,
        "music": music * np.exp(-4 * (time % 0.5)) / 4,
    }


@pytest.mark.parametrize("boost", ["", "20"])
@pytest.mark.parametrize("kind", ["zeros", "noise", "music"])
async def test_terms_make_no_text_from_no_speech(server, kind, boost):
    audio, options = sounds_with_no_speech()[kind], {"keyterms": FIFTY, "keyterm_boost": boost}
    assert server.transcribe(audio, **options)["text"] == ""
    events, _ = await server.stream(audio, {"type": "finalize"}, **options)
    assert not any(event.get("text") for event in events)
    assert [event["type"] for event in events[-2:]] == ["finalized", "done"]


@pytest.mark.parametrize("boost", ["", "20"])
def test_speech_close_to_one_term_does_not_recite_the_others(server, boost):
    result = server.transcribe(say(KYVERNO), keyterms=[*FIFTY, "Kyverno"], keyterm_boost=boost)
    assert result["text"].lower().startswith("the policies now live in")
    assert {hit["term"] for hit in hits(result)} <= {"Kyverno"}


def test_a_short_term_is_not_repeated_for_its_reward(server):
    result = server.transcribe(say("Yeah, that is a good point."), keyterms="yeah:12")
    assert result["text"].lower().count("yeah") == 1
    assert result["text"].endswith("good point.")


def test_an_unfinished_term_loses_none_of_the_speech_after_it(server):
    audio = say("We started ada lim you mab in January and stopped it in March.")
    assert "in March" in server.transcribe(audio, keyterms="Ada Limyvoskarenkostein:6")["text"]


def test_sean_is_not_found_in_i_mean_it(server):
    assert server.transcribe(say("I mean it."), keyterms="Sean")["text"] == "I mean it."


@pytest.mark.parametrize("term", ["kubernetes", "Kubernetes", "KUBERNETES"])
def test_a_term_in_any_case_is_found_first_in_a_sentence_and_in_the_middle(server, term):
    result = server.transcribe(say("Kubernetes is down, so restart Kubernetes now."), keyterms=term)
    assert result["text"].count(term) == len(hits(result)) == 2


@pytest.mark.parametrize(
    ("term", "speech"),
    [
        ("Llama-3", "We tried llama three today."),
        ("Müller", "Ask Mister Muller today."),
        ("Smith, John", "File it under Smith, John, please."),
        ("TCP/IP", "It runs over T C P I P today."),
        ("John 3:16", "Please read John three sixteen today."),
        ("C++", "It is written in C plus plus today."),
    ],
)
def test_terms_with_digits_accents_and_punctuation(server, term, speech):
    assert term in server.transcribe(say(speech), keyterms=json.dumps([term]))["text"]


def test_a_term_that_the_model_cannot_spell_is_refused_by_name(server):
    error = server.post(silence(1), keyterms="Ceph,北京").json()["error"]
    assert (error["code"], error["param"]) == ("invalid_keyterms", "keyterms")
    assert "北京" in error["message"]
    summary = server.transcribe(silence(1), keyterms="Ceph,北京", skip_invalid_keyterms=True)
    assert [each["term"] for each in summary["keyterms"]["skipped"]] == ["北京"]


async def test_two_thousand_terms_as_fields_as_a_message_and_as_a_query(server):
    terms = [f"{first}{second.lower()}" for first in FIFTY for second in FIFTY[:40]]
    assert server.transcribe(silence(0.1), keyterms=terms)["keyterms"]["count"] == 2000
    events, _ = await server.stream({"type": "set_keyterms", "keyterms": terms})
    assert events[1]["count"] == 2000
    try:
        events, _ = await server.stream(keyterms=terms)
        assert events[0]["keyterms"]["count"] == 2000
    except websockets.InvalidStatus as refusal:
        assert b"set_keyterms" in refusal.response.body


def test_french_speech_with_english_terms_stays_french(server):
    audio = say("Merci beaucoup, madame. Bonne nuit, monsieur.", "john", accent="fr")
    terms = "thank you,good night,very much,Kubernetes,Salesforce"
    result = server.transcribe(audio, keyterms=terms)
    words = result["text"].lower().replace(",", "").replace(".", "").split()
    assert {"merci", "madame", "monsieur"} <= set(words)
    assert not set(words) & set(terms.lower().replace(",", " ").split())
    assert hits(result) == []


def test_concurrent_requests_with_different_lists_do_not_affect_each_other(server):
    audio, lists = spaced(say(KYVERNO), say("I mean it.")), ["Kyverno", "", "Civerno", "Sean"]

    def transcribe(terms):
        return server.transcribe(audio, keyterms=terms)

    alone = list(map(transcribe, lists))
    assert len({result["text"] for result in alone}) >= 3
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(transcribe, lists * 2)) == alone * 2


async def test_streams_too_keep_their_lists_apart(server):
    runs = [server.stream(say(KYVERNO), keyterms=term) for term in ("Kyverno", "Civerno")]
    texts = [finals(events)[0]["text"] for events, _ in await asyncio.gather(*runs)]
    assert [text.split()[-1] for text in texts] == ["Kyverno.", "Civerno."]
