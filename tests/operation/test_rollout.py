"""Two real replicas behind real nginx, with the configuration that is shipped."""

import asyncio
import contextlib
import json
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed

from tests.operation.support import (
    KEY,
    answer,
    begin_post,
    call,
    connect,
    eventually,
    metric,
    next_event,
    upload,
)
from tests.support.server import Server, finals, free_port, running_server
from tests.support.speech import encode, pcm, say, silence, spaced

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
SENTENCES = ["Please close the door.", "The train leaves in the morning.", "Bring a warm coat."]


def replica(*flags):
    return running_server("--threads", 1, *flags, env={"EARMARK_API_KEYS": KEY})


@contextmanager
def nginx(*ports):
    """Only addresses and paths are changed. Its `log` is a file."""
    if not NGINX:
        pytest.skip("needs nginx")
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        folder.chmod(0o755)  # Started by root, its workers are another user.
        config = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
        for shipped, here in {
            "/tmp/": f"{folder}/",
            "listen 8080": f"listen 127.0.0.1:{port}",
            "earmark-1:8000": f"127.0.0.1:{ports[0]}",
            "earmark-2:8000": f"127.0.0.1:{ports[1]}",
        }.items():
            assert shipped in config
            config = config.replace(shipped, here)
        (folder / "nginx.conf").write_text(config)
        command = [NGINX, "-c", folder / "nginx.conf", "-e", "stderr", "-g", "daemon off;"]
        with (
            (folder / "log").open("a") as log,
            subprocess.Popen(command, stdout=log, stderr=log) as process,
        ):
            try:
                eventually(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)
                assert process.poll() is None, (folder / "log").read_text()
                proxy = Server(port, process)
                proxy.log = folder / "log"
                yield proxy
            finally:
                process.terminate()


async def resumed_stream(proxy, audio, mid_sentence, go_on):
    """Sends part of `audio`, waits, sends the rest, and resumes from `audio_end` after a drain."""
    events, codes, offset = [], [], 0.0
    while not codes or codes[-1] == 1012:
        async with connect(proxy, query={"start_offset": offset, "partials": False}) as socket:
            sent = round(offset * 16000)
            if not codes:
                await socket.send(pcm(audio[: (sent := mid_sentence)]))
                while events[-1:] == [] or events[-1].get("id") != 1:
                    events.append(await next_event(socket))
                await go_on.wait()
                await go_on.wait()
            with contextlib.suppress(ConnectionClosed):
                await socket.send(pcm(audio[sent:]))
                await socket.send('{"type": "close"}')
            with contextlib.suppress(ConnectionClosed):
                async for text in socket:
                    events.append(json.loads(text))
        codes.append(socket.close_code)
        offset = events[-1]["audio_end"]
    return events, codes


async def test_a_rollout_loses_no_request_and_no_word():
    clips = [say(sentence) for sentence in SENTENCES]
    audio, wav = spaced(*clips), encode(spaced(clips[0]))
    mid_sentence = len(spaced(clips[0])) + len(clips[1]) // 2

    async def uploads(until):
        responses = []
        while not responses or not until():
            responses.append(await asyncio.to_thread(upload, proxy, wav, format="text"))
        return {(response.status_code, response.text.strip()) for response in responses}

    with replica() as old, replica() as new, nginx(old.port, new.port) as proxy:
        go_on = asyncio.Barrier(3)
        streams = asyncio.gather(*(resumed_stream(proxy, audio, mid_sentence, go_on) for _ in "ab"))
        await asyncio.wait_for(go_on.wait(), 120)
        assert [metric(each, "open_streams") for each in (old, new)] == [1, 1]
        load = asyncio.gather(*(uploads(lambda: old.process.poll() is not None) for _ in "ab"))
        with begin_post(old, len(wav), body=wav[:1000]) as unfinished:
            await asyncio.to_thread(eventually, lambda: metric(old, "open_uploads") >= 2)
            old.process.terminate()
            eventually(lambda: call(old, "GET", "/readyz").status_code == 503)
            assert call(old, "GET", "/healthz").status_code == 200
            assert all(call(proxy, "GET", "/readyz").is_success for _ in range(4))
            await go_on.wait()
            results = await asyncio.wait_for(streams, 120)
            unfinished.sendall(wav[1000:])
            assert SENTENCES[0] in answer(unfinished)[1]

        assert await asyncio.wait_for(load, 120) == [{(200, SENTENCES[0])}] * 2
        assert old.process.returncode == 0
        assert sorted(codes for _, codes in results) == [[1000], [1012, 1000]]
        for events, codes in results:
            assert [final["text"] for final in finals(events)] == SENTENCES
            assert ({"type": "draining"} in events) == (1012 in codes)
            assert events[-1]["audio_end"] == len(audio) / 16000


async def test_after_a_crash_work_goes_to_the_other_replica(guarded):
    wav = encode(spaced(*[say(SENTENCES[0])] * 3))
    with replica() as doomed, nginx(doomed.port, guarded.port) as proxy:
        in_flight = asyncio.gather(*(asyncio.to_thread(upload, proxy, wav) for _ in "ab"))
        await asyncio.to_thread(eventually, lambda: metric(doomed, "open_uploads"))
        doomed.process.kill()
        assert [each.json()["text"].count(SENTENCES[0]) for each in await in_flight] == [3, 3]
        for _ in range(3):
            assert upload(proxy, encode(silence(1))).status_code == 200
            async with connect(proxy, query={"keyterms": "Kubernetes"}, origin=proxy.url) as socket:
                assert (await next_event(socket))["type"] == "ready"
        assert upload(proxy, bytes(15_000_000), headers={}).status_code == 401
        assert "Kubernetes" not in proxy.log.read_text()


def test_the_proxy_holds_no_upload_whose_key_is_wrong(guarded):
    with nginx(guarded.port, guarded.port) as proxy:
        for path, field in (("/v1/transcribe", "error"), ("/v1/listen", "err_code")):
            with begin_post(proxy, 1 << 30, path, body=bytes(1000), key="wrong") as connection:
                status, body = answer(connection)
            assert (status, field in json.loads(body)) == (401, True)
        assert call(proxy, "GET", "/", headers={}).status_code == 200


def test_the_proxy_refuses_in_the_services_words():
    with nginx(free_port(), free_port()) as proxy:
        response = upload(proxy, b"audio")
        assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
        assert response.json()["error"]["code"] == "overloaded"
        with begin_post(proxy, 3 << 30) as connection:
            status, body = answer(connection)
        assert (status, json.loads(body)["error"]["code"]) == (413, "too_large")


async def test_at_its_deadline_a_drain_hands_back_the_open_segment():
    with replica("--drain-seconds", 0) as server:
        async with connect(server, query={"partials": False}) as socket:
            await socket.send(pcm(say(SENTENCES[1])[:16000]))
            _, started = await next_event(socket), await next_event(socket)
            server.process.terminate()
            draining, done = await next_event(socket), await next_event(socket)
            await socket.wait_closed()
        assert (draining["type"], done["reason"], socket.close_code) == ("draining", "drain", 1012)
        assert done["audio_end"] == pytest.approx(started["start"], abs=0.001)
        assert server.process.wait(60) == 0
