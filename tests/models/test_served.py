"""Every family in one server: real weights where they have been run, random ones otherwise."""

import os

import httpx
import pytest

from tests.support.server import finals, running_server
from tests.support.speech import say, spaced

REAL = ["whisper-base", "whisper-small", "wav2vec2-base-960h"]
RANDOM = ["qwen", "moonshine-base", "moonshine-streaming-medium"]
# Names of catalogue models to try as well. They are downloaded, so none is tried by default.
OPTED_IN = os.environ.get("EARMARK_TEST_MODELS", "").split()

SENTENCE = "Please ask Kaitlyn about the old garden."
TERMS = "Kaitlyn,Quarnby"


@pytest.fixture(scope="module")
def server():
    models = [*REAL, *OPTED_IN]
    with running_server(*(f"--model={each}" for each in models)) as running:
        yield running


@pytest.fixture(scope="module")
def random_server(random_folder, tmp_path_factory):
    flags = [f"--model={random_folder(name)}" for name in RANDOM]
    with running_server(*flags, "--cache-dir", tmp_path_factory.mktemp("graphs")) as running:
        yield running


def cards(server):
    return {card["id"]: card for card in httpx.get(f"{server.url}/v1/models").json()["data"]}


async def over_rest_and_websocket(server, audio, **options):
    result = server.transcribe(audio, **options)
    events, code = await server.stream(audio, partials=False, **options)
    assert code == 1000
    fields = result["segments"][0].keys()
    assert [{key: final[key] for key in fields} for final in finals(events)] == result["segments"]
    return result


@pytest.mark.parametrize("model", [*REAL, *OPTED_IN])
async def test_real_weights_find_a_term(model, server):
    audio = spaced(say(SENTENCE))
    assert "Kaitlyn" not in server.transcribe(audio, model=model)["text"]
    result = await over_rest_and_websocket(server, audio, model=model, keyterms=TERMS)
    assert result["text"].lower().rstrip(".") == SENTENCE.lower().rstrip(".")
    [hit] = result["segments"][0]["keyterm_hits"]
    assert hit["term"] == "Kaitlyn"
    assert result["completion_reward"] == hit["reward"] > 0 > result["acoustic_score"]


def test_the_model_list_says_what_each_can_do(server):
    whisper, ctc = (cards(server)[name] for name in ("whisper-base", "wav2vec2-base-960h"))
    assert (len(whisper["languages"]), ctc["languages"]) == (99, ["en"])
    assert whisper["capabilities"]["biasing"] == ["fusion", "ramp", "prompt"]
    assert "note" not in whisper
    refused = server.post(say("Hello."), model=ctc["id"], keyterms="Ceph", biasing="prompt")
    assert refused.json()["error"]["code"] == "capability_not_supported"


@pytest.mark.parametrize("model", RANDOM)
async def test_random_weights_run_through_the_whole_service(model, random_server):
    assert "has not been run on the real weights" in cards(random_server)[model]["note"]
    options = {"model": model, "keyterms": TERMS, "context": "The Zorblat meeting."}
    result = await over_rest_and_websocket(random_server, spaced(say("Good morning.")), **options)
    words = result["segments"][0]["words"]
    assert (result["keyterms"]["count"], {word["start"] for word in words}) == (3, {None})
