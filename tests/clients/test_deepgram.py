import hashlib

import httpx
import numpy as np
import pytest
import websockets
from deepgram import DeepgramClient, DeepgramClientEnvironment
from deepgram.core import ApiError
from deepgram.listen.v1.types import ListenV1Configure

from tests.clients.clips import KEY, TERM, jargon, plain, wav
from tests.support.speech import encode, pcm, silence, spaced

# The SDK itself imports deprecated parts of websockets.
pytestmark = pytest.mark.filterwarnings("ignore:websockets:DeprecationWarning")

RAW = {"model": "nova-3", "encoding": "linear16", "sample_rate": 16_000}


@pytest.fixture
def listen_with(keyed):
    socket = keyed.url.replace("http", "ws")
    local = DeepgramClientEnvironment(
        base=keyed.url, production=socket, agent=socket, agent_rest=keyed.url
    )
    with httpx.Client(timeout=600) as http:
        yield (
            lambda key: DeepgramClient(api_key=key, environment=local, httpx_client=http).listen.v1
        )


@pytest.fixture
def listen(listen_with):
    return listen_with(KEY)


def best(response, channel=0):
    return response.results.channels[channel].alternatives[0]


def text(results):
    return results.channel.alternatives[0].transcript


def rest_of(socket):
    """Close the stream, and check every message against the SDK's own model of it."""
    socket.send_close_stream()
    return [type(message).model_validate(message.dict()) for message in socket]


def test_a_keyterm_changes_a_file(listen):
    audio = wav()
    assert TERM not in best(listen.media.transcribe_file(request=audio)).transcript
    response = listen.media.transcribe_file(
        request=audio,
        model="nova-3",
        keyterm=["Dewey, Cheatem", TERM],
        smart_format=True,
        diarize=False,
        utterances=True,
        paragraphs=True,
    )
    type(response).model_validate(response.dict())
    found = best(response)
    assert found.transcript == "We moved the dashboards to Grafana."
    assert (found.words[-1].word, found.words[-1].punctuated_word) == ("grafana", "Grafana.")
    assert response.results.utterances[0].transcript == found.transcript
    assert found.paragraphs.transcript == found.transcript
    assert response.metadata.sha256 == hashlib.sha256(audio).hexdigest()
    assert response.metadata.request_id


@pytest.mark.parametrize("fields", [{"keywords": f"{TERM}:4"}, {"model": "nova-3:ops"}])
def test_the_other_ways_to_give_a_term(listen, fields):
    assert TERM in best(listen.media.transcribe_file(request=wav(), **fields)).transcript


@pytest.mark.parametrize(
    ("encoding", "rate", "make"),
    [
        ("linear16", 16_000, pcm),
        ("linear32", 16_000, lambda samples: samples.astype("<f4").tobytes()),
        ("mulaw", 8_000, lambda samples: encode(samples, "mulaw", "pcm_mulaw", to_rate=8_000)),
        ("linear16", 8_000, encode),
    ],
)
def test_raw_samples_as_the_body(listen, encoding, rate, make):
    response = listen.media.transcribe_file(
        request=make(plain()),
        encoding=encoding,
        request_options={"additional_query_parameters": {"sample_rate": rate}},
    )
    assert best(response).transcript == "Thank you for calling."


def test_a_silent_channel_keeps_its_place(listen):
    stereo = encode(np.stack([plain(), 0 * plain()], axis=1))
    response = listen.media.transcribe_file(request=stereo, multichannel=True)
    assert [best(response, each).transcript for each in (0, 1)] == ["Thank you for calling.", ""]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({}, 400, "format"),
        ({"diarize": True}, 422, "diarize"),
        ({"redact": "pci"}, 422, "redact"),
        ({"profanity_filter": True}, 422, "profanity_filter"),
        ({"encoding": "linear16"}, 422, "sample_rate"),
        ({"keywords": "Ceph:-5"}, 422, "Ceph"),
    ],
)
def test_refusals_name_their_cause(listen, fields, status, cause):
    with pytest.raises(ApiError) as refusal:
        listen.media.transcribe_file(request=b"not audio", **fields)
    assert refusal.value.status_code == status
    assert cause in refusal.value.body["err_msg"]


def test_no_url_is_fetched(listen, keyed):
    with pytest.raises(ApiError, match="fetches no URL"):
        listen.media.transcribe_url(url=f"{keyed.url}/healthz")


def test_a_wrong_key_is_refused_on_both_routes(listen_with):
    listen = listen_with("wrong")
    with pytest.raises(ApiError) as file:
        listen.media.transcribe_file(request=wav())
    assert (file.value.status_code, file.value.body["err_code"]) == (401, "unauthorized")
    with pytest.raises((ApiError, websockets.InvalidStatus), match="401"), listen.connect(**RAW):
        pass


def test_configure_swaps_the_terms_of_a_stream(listen):
    turn = pcm(spaced(jargon()))
    with listen.connect(**RAW, keyterm=[TERM], endpointing=25) as socket:
        socket.send_media(turn)
        socket.send_keep_alive()
        socket.send_configure(ListenV1Configure(keyterms=[]))
        socket.send_media(turn)
        socket.send_configure(ListenV1Configure(keyterms=[TERM]))
        socket.send_configure(ListenV1Configure(keyterms=["<|endoftext|>"]))
        socket.send_configure(ListenV1Configure(features={"diarize": True}))
        socket.send_configure(ListenV1Configure(features={"numerals": True}))
        socket.send_media(turn)
        messages = rest_of(socket)
    assert [message.type.removeprefix("Configure") for message in messages] == [
        *("Results", "Success", "Results", "Success", "Failure", "Failure", "Success"),
        *("Results", "Metadata"),
    ]
    results = [message for message in messages if message.type == "Results"]
    assert [TERM in text(each) for each in results] == [True, False, True]
    assert all(each.is_final and each.speech_final for each in results)
    assert [messages[at].keyterms for at in (1, 3, 6)] == [[], [TERM], None]
    assert messages[-1].duration == pytest.approx(3 * len(turn) / 32_000)


def test_each_finalize_is_answered_once(listen):
    with listen.connect(**RAW) as socket:
        socket.send_media(pcm(plain()))
        socket.send_finalize()
        socket.send_finalize()
        socket.send_media(pcm(silence(0.5)) + pcm(plain()))
        *results, _ = rest_of(socket)
    assert [(text(each), each.from_finalize) for each in results] == [
        ("Thank you for calling.", True),
        ("", True),
        ("Thank you for calling.", False),
    ]


def test_events_on_request_from_a_browsers_recording(listen):
    recording = encode(spaced(plain(), pause=1.5), "webm", "libopus", to_rate=48_000)
    with listen.connect(model="nova-3", vad_events="true", utterance_end_ms=1000) as socket:
        socket.send_media(recording)
        messages = rest_of(socket)
    assert [each.type for each in messages] == [
        *("SpeechStarted", "Results", "UtteranceEnd", "Metadata")
    ]
    assert messages[2].last_word_end == messages[1].channel.alternatives[0].words[-1].end


def test_interim_results_have_words(listen):
    with listen.connect(**RAW, interim_results="true") as socket:
        socket.send_media(pcm(jargon()[:24_000]))
        interim = socket.recv()
        rest_of(socket)
    assert (interim.is_final, interim.speech_final) == (False, False)
    assert interim.channel.alternatives[0].words[0].word == "we"


def test_a_refused_stream_says_why(listen):
    with listen.connect(**RAW, diarize="true") as socket:
        assert "diarize" in socket.recv().description
        with pytest.raises(websockets.ConnectionClosedError, match="diarize"):
            socket.recv()
