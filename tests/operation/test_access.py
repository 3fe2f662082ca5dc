"""Keys and origins."""

import pytest
from websockets.exceptions import InvalidStatus

from earmark.api import server as serving
from earmark.api.access import check_exposure
from earmark.api.settings import Settings
from earmark.errors import InvalidRequest
from tests.operation.support import AUTH, KEY, ORIGIN, call, connect, next_event

PUBLIC = ["/", "/docs", "/openapi.json", "/asyncapi.json", "/healthz", "/readyz"]
STREAMS = ["/v1/stream", "/v1/listen"]


async def handshake(server, **options):
    try:
        async with connect(server, **options):
            return 101
    except InvalidStatus as error:
        return error.response.status_code


@pytest.mark.parametrize("header", [None, "Bearer wrong", f"Bearer {KEY}x", KEY, b"Bearer \xe9"])
def test_every_route_but_the_public_ones_needs_a_key(guarded, header):
    paths = call(guarded, "GET", "/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths.keys() - PUBLIC for method in paths[path]]
    assert {("post", "/v1/transcribe"), ("get", "/metrics")} <= set(routes)
    for method, path in routes:
        response = call(guarded, method, path, {"Authorization": header} if header else {})
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert "unauthorized" in response.text


@pytest.mark.parametrize("path", PUBLIC)
def test_health_and_pages_need_none(guarded, path):
    assert call(guarded, "GET", path, {}).status_code == 200


@pytest.mark.parametrize("header", [f"Bearer {KEY}", f"Token {KEY}", "bearer an-older-key"])
def test_any_listed_key_works(guarded, header):
    assert call(guarded, "GET", "/v1/models", {"Authorization": header}).status_code == 200


@pytest.mark.parametrize("path", STREAMS)
async def test_streams_need_a_key(guarded, path):
    assert await handshake(guarded, path=path, headers={}) == 401
    assert await handshake(guarded, path=path, headers={}, subprotocols=["bearer", "no"]) == 401
    assert await handshake(guarded, path=path) == 101


@pytest.mark.parametrize("scheme", ["bearer", "token"])
async def test_a_browser_sends_its_key_as_a_subprotocol(guarded, scheme):
    async with connect(guarded, headers={}, subprotocols=[scheme, KEY]) as socket:
        assert socket.subprotocol == scheme
        assert (await next_event(socket))["type"] == "ready"


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1"])
async def test_other_origins_are_refused_by_default(server, origin):
    response = call(server, "POST", "/v1/keyterms/preview", {"Origin": origin}, json={})
    assert (response.status_code, response.json()["error"]["code"]) == (403, "forbidden")
    assert await handshake(server, origin=origin) == 403


async def test_the_servers_own_pages_may_call_it(server):
    assert await handshake(server, origin=server.url) == 101


def test_a_foreign_name_for_loopback_counts_only_with_a_key(server, guarded):
    headers = AUTH | {"Host": "stt.example:8000", "Origin": "http://stt.example:8000"}
    assert call(server, "GET", "/v1/models", headers).status_code == 403
    assert call(guarded, "GET", "/v1/models", headers).status_code == 200


async def test_an_allowed_origin_can_call_and_read_refusals(guarded):
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    assert call(guarded, "OPTIONS", "/v1/transcribe", asking | {"Origin": ORIGIN}).is_success
    assert call(guarded, "OPTIONS", "/v1/transcribe", asking | {"Origin": ORIGIN + ".x"}).is_error
    refused = call(guarded, "GET", "/v1/models", {"Origin": ORIGIN})
    assert (refused.status_code, refused.headers["Access-Control-Allow-Origin"]) == (401, ORIGIN)
    assert await handshake(guarded, origin=ORIGIN) == 101


def test_origins_are_taken_as_browsers_write_them():
    given = "HTTPS://App.example.com:443/, http://localhost:3000"
    assert Settings(allowed_origins=given).allowed_origins == [ORIGIN, "http://localhost:3000"]
    with pytest.raises(ValueError, match="not an origin"):
        Settings(allowed_origins="app.example.com")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "stt.example"])
def test_no_key_beyond_loopback_needs_the_flag(host, monkeypatch):
    monkeypatch.setattr(serving, "Service", None)  # So that nothing could listen.
    with pytest.raises(InvalidRequest, match="--allow-no-key"):
        serving.serve(Settings(host=host))
    check_exposure(Settings(host=host, allow_no_key=True))
    check_exposure(Settings(host=host, api_keys=KEY))
