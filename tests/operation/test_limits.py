"""Past a limit: a clear refusal, in little memory, and a server that goes on."""

import asyncio
import json
import socket
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.operation.support import (
    answer,
    begin_post,
    call,
    comes_to_rest,
    connect,
    eventually,
    metric,
    next_event,
    upload,
)
from tests.support.speech import encode, pcm, say, spaced

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
MIB = 1 << 20


@pytest.fixture(autouse=True)
def _at_rest(guarded):
    comes_to_rest(guarded)


@contextmanager
def memory_cap(server, megabytes):
    """The server's peak memory may rise by this much."""
    proc = Path(f"/proc/{server.process.pid}")
    (proc / "clear_refs").write_text("5")
    before = psutil.Process(server.process.pid).memory_info().rss
    yield
    peak = int((proc / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    assert peak - before < megabytes * MIB


def test_a_stated_size_is_refused_before_the_body_is_sent(server):
    with begin_post(server, 3 << 30, "/v1/transcribe") as connection:
        status, body = answer(connection)
    assert (status, json.loads(body)["error"]["code"]) == (413, "too_large")
    assert "max_upload_bytes, is 2,147,483,648" in body


@linux_only
def test_an_unstated_size_is_refused_as_it_passes_the_limit(guarded):
    with memory_cap(guarded, 20):
        response = call(guarded, "POST", "/v1/listen", content=(bytes(MIB) for _ in range(60)))
    assert (response.status_code, "max_upload_bytes" in response.text) == (413, True)


def many_fields():
    return {"files": {"file": b"x"}, "data": {"keyterms": ["a" * MIB] * 60}}


@linux_only
@pytest.mark.parametrize(
    ("path", "content", "status", "cause"),
    [
        ("transcribe", many_fields, 413, "max_text_bytes"),
        ("audio/transcriptions", many_fields, 413, "max_text_bytes"),
        (
            "transcribe",
            lambda: {"files": {"keyterms_file": bytes(60 * MIB)}},
            413,
            "max_text_bytes",
        ),
        ("transcribe", lambda: {"content": b"a" * 60 * MIB}, 422, "multipart field"),
        ("keyterms/preview", lambda: {"json": {"context": "a" * 60 * MIB}}, 413, "max_text_bytes"),
        ("keyterms/preview", lambda: {"json": {"context": "a" * MIB}}, 413, "max_context"),
        ("keyterms/preview", lambda: {"json": {"keyterms": [1] * MIB}}, 422, "keyterms.0"),
        ("keyterms/preview", lambda: {"json": dict.fromkeys(range(200_000), 1)}, 422, "Unknown"),
    ],
)
def test_too_much_text_is_refused_in_little_memory(server, path, content, status, cause):
    with memory_cap(server, 50):
        response = call(server, "POST", f"/v1/{path}", **content())
    assert (response.status_code, cause in response.text) == (status, True), response.text


def test_a_small_file_of_long_audio_is_refused(guarded):
    response = upload(guarded, encode(np.zeros(601 * 4000), "flac", "flac", rate=4000))
    assert (response.status_code, "max_audio_seconds, is 600" in response.text) == (413, True)


async def test_a_long_query_works_or_names_the_other_way(server):
    terms = [
        f"Term{a}{b}{c}" for a in "abcdefghijklm" for b in "abcdefghijklm" for c in "abcdefghijklm"
    ]
    async with connect(server, query={"keyterms": terms[:2000]}) as stream:
        assert (await next_event(stream))["keyterms"]["count"] == 2000
    with pytest.raises(InvalidStatus) as refused:
        await connect(server, query={"keyterms": terms * 5})
    assert b"set_keyterms" in refused.value.response.body


async def test_messages_have_limits(server):
    async with connect(server) as stream:
        assert (await next_event(stream))["limits"]["max_message_bytes"] == 16 * MIB
        for size, limit in ((MIB, "max_context_characters"), (5 * MIB, "max_text_bytes")):
            await stream.send(json.dumps({"type": "set_context", "context": "a" * size}))
            assert limit in (await next_event(stream))["message"]
        with pytest.raises(ConnectionClosed):
            await stream.send(bytes(16 * MIB + 1))
            await stream.recv()
    comes_to_rest(server)


def test_uploads_past_the_limit_are_refused_and_the_admitted_finish(guarded):
    wav = encode(spaced(say("Please close the door.")))
    with ExitStack() as stack:
        admitted = [stack.enter_context(begin_post(guarded, len(wav))) for _ in range(2)]
        eventually(lambda: metric(guarded, "open_uploads") == 2)
        refused = upload(guarded, wav)
        for connection in admitted:
            connection.sendall(wav)
        assert all("close the door" in answer(connection)[1] for connection in admitted)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
    assert refused.json()["error"]["code"] == "overloaded"


async def test_streams_past_the_limit_are_refused(guarded):
    async with connect(guarded), connect(guarded, "/v1/listen"):
        with pytest.raises(InvalidStatus) as refused:
            await connect(guarded)
    response = refused.value.response
    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")


async def test_stalled_and_idle_callers_are_let_go_with_their_words(guarded):
    address = ("127.0.0.1", guarded.port)
    with (
        begin_post(guarded, 1000, body=b"RIFF") as stalled,
        socket.create_connection(address, 60) as mute,
        socket.create_connection(address, 60) as half_a_head,
    ):
        half_a_head.sendall(b"GET / HT")
        speech = pcm(say("Please close the door."))
        async with connect(guarded, query={"partials": False}) as stream:
            await stream.send(speech)
            *_, final, error = [await next_event(stream) for _ in range(4)]
            await stream.wait_closed()
        assert (final["text"], error["code"]) == ("Please close the door.", "timeout")
        assert (stream.close_code, stream.close_reason) == (1008, error["message"])
        assert answer(stalled)[0] == 408
        assert mute.recv(1) == half_a_head.recv(1) == b""


async def test_keep_alive_holds_a_stream_open(guarded):
    async with connect(guarded) as stream:
        for kind in ["keep_alive"] * 5 + ["close"]:
            await asyncio.sleep(0.4)
            await stream.send(json.dumps({"type": kind}))
        assert [json.loads(text)["type"] async for text in stream] == ["ready", "done"]


@linux_only
async def test_a_caller_who_never_reads_is_held_back_and_then_dropped(guarded):
    with memory_cap(guarded, 30):
        async with connect(guarded, max_queue=1, close_timeout=0) as stream, asyncio.timeout(60):
            with pytest.raises(ConnectionClosed):
                for _ in range(1_000_000):
                    await stream.send(json.dumps({"type": "finalize", "ref": "r" * 256}))
    comes_to_rest(guarded)


@linux_only
async def test_a_fast_sender_is_held_back_and_loses_nothing(server):
    with memory_cap(server, 15):
        events, _ = await server.stream(
            bytes(48 * MIB),
            frame_bytes=1 << 16,
            encoding="pcm_f32le",
            channels=2,
            sample_rate=96000,
        )
    assert events[-1]["audio_end"] == 48 * MIB / 8 / 96000


@linux_only
async def test_dropped_streams_give_their_memory_back(server):
    memory = psutil.Process(server.process.pid).memory_info
    before = memory().rss
    for _ in range(12):
        async with connect(server, query={"encoding": "pcm_f32le", "channels": 8}) as stream:
            await stream.send(bytes(8 * MIB))
            await stream.send('{"type": "finalize"}')
            await stream.recv(), await stream.recv()
            await stream.send(bytes(8 * MIB))
            stream.transport.abort()
    eventually(lambda: memory().rss < before + 20 * MIB)


@pytest.mark.parametrize("format", ["json", "ndjson"])
def test_a_disconnect_stops_the_work(guarded, format):
    wav = encode(np.tile(spaced(say("Please close the door.")), 200))
    head = b"--b\r\nContent-Disposition: form-data; name=file; filename=a\r\n\r\n"
    body, before = head + wav + b"\r\n--b--\r\n", metric(guarded, "segments_total")
    with begin_post(guarded, len(body), f"/v1/transcribe?format={format}", body, "b"):
        eventually(lambda: metric(guarded, "segments_total") > before)
        assert call(guarded, "GET", "/healthz").is_success
    comes_to_rest(guarded)
    assert metric(guarded, "segments_total") < before + 50
    assert '"level": "error"' not in guarded.log.read_text()
