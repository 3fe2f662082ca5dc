import json
from pathlib import Path
from typing import get_args

import httpx
import jsonschema_rs
import pytest

from earmark.api import examples
from earmark.events import Event, Message
from tests.clients.clips import KEY, TERM, wav

FOLDER = Path(__file__).parents[2] / "openapi"


def document(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def validate(whole, schema, value):
    jsonschema_rs.validate(schema | {"components": whole["components"]}, value)


@pytest.mark.parametrize("name", ["openapi", "asyncapi"])
def test_the_documents_are_not_stale(keyed, name):
    served = httpx.get(f"{keyed.url}/{name}.json").json()
    assert served == document(name), "Run scripts/write_openapi.py"


def test_every_stream_message_is_described_with_a_valid_example():
    assert set(map(type, examples.MESSAGES)) == set(get_args(Message))
    assert set(map(type, examples.EVENTS)) == set(get_args(Event))
    whole = document("asyncapi")
    messages = whole["channels"]["stream"]["messages"]
    for name in messages.keys() - {"audio"}:
        validate(whole, messages[name]["payload"], messages[name]["examples"][0]["payload"])


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/v1/transcribe", {"keyterms": TERM}),
        ("/v1/audio/transcriptions", {"keywords[]": TERM, "response_format": "verbose_json"}),
        ("/v1/listen", {"keyterm": TERM, "utterances": "true"}),
    ],
)
def test_answers_and_refusals_are_as_described(keyed, path, fields):
    whole = document("openapi")
    described = whole["paths"][path]["post"]["responses"]
    for status, audio, key in [(200, wav(), KEY), (400, b"no audio", KEY), (401, b"", "wrong")]:
        raw, form = {"params": fields, "content": audio}, {"data": fields, "files": {"file": audio}}
        response = httpx.post(
            keyed.url + path,
            headers={"Authorization": f"Bearer {key}"},
            timeout=600,
            **(raw if path == "/v1/listen" else form),
        )
        assert response.status_code == status
        schema = described[str(status)]["content"]["application/json"]["schema"]
        validate(whole, schema, response.json())
    assert {"403", "404", "408", "413", "422", "500", "503"} <= described.keys()
