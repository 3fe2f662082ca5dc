"""Logs, metrics, request ids and probes."""

import json
import logging
import shutil
import subprocess
import sys
import tempfile
import threading

import httpx
import pytest

from earmark.api.app import create_app
from earmark.api.logs import Formatter
from earmark.api.service import Service
from earmark.api.settings import Settings
from earmark.pipeline.scheduler import Lane, Scheduler
from tests.operation.support import (
    AUTH,
    KEY,
    call,
    comes_to_rest,
    connect,
    eventually,
    metric,
    upload,
)
from tests.support.speech import encode, pcm, say, silence, spaced


@pytest.fixture
async def bare():
    """A service with no model, and a client that calls it in this process."""
    service = Service(Settings(hung_seconds=1), Scheduler(1), [])
    transport = httpx.ASGITransport(create_app(service))
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        yield service, client
    service.scheduler.close()


async def test_work_is_counted_and_leaves_no_words_behind(guarded):
    speech = spaced(say("We moved it to Kubernetes."), silence(35))
    names = ["audio_seconds_total", "keyterm_hits_total", "final_latency_seconds_count"]
    before = [metric(guarded, name) for name in names]
    refusals = metric(guarded, "refusals_total", code="invalid_keyterms")

    assert "Kubernetes" in upload(guarded, encode(speech), keyterms="Kubernetes").text
    assert upload(guarded, b"", keyterms="Kubernetes:99").status_code == 422
    assert call(guarded, "GET", "/Kubernetes?context=Kubernetes").status_code == 404
    async with connect(
        guarded, query={"keyterms": "Kubernetes"}, subprotocols=["bearer", KEY]
    ) as stream:
        await stream.send(pcm(speech))
        await stream.send('{"type": "close"}')
        assert any(["moved it" in text async for text in stream])
    comes_to_rest(guarded)

    grown = [metric(guarded, name) - was for name, was in zip(names, before, strict=True)]
    assert grown == pytest.approx([2 * len(speech) / 16000, 2, 1])
    assert metric(guarded, "refusals_total", code="invalid_keyterms") == refusals + 1
    kept = guarded.log.read_text() + call(guarded, "GET", "/metrics").text
    assert not [secret for secret in ("Kubernetes", "moved it", KEY) if secret in kept]
    assert not list(guarded.scratch.iterdir())


def test_a_request_has_one_id_in_its_answer_and_the_log(guarded):
    ids = [
        call(guarded, "GET", "/v1/models", AUTH | {"X-Request-Id": given}).headers["X-Request-Id"]
        for given in ("trace-7", 'not "safe"')
    ]
    assert (ids[0], len(ids[1])) == ("trace-7", 36)
    eventually(lambda: ids[1] in guarded.log.read_text())
    lines = {
        line.get("request_id"): line
        for line in map(json.loads, guarded.log.read_text().splitlines())
    }
    assert [(lines[id]["route"], lines[id]["status"]) for id in ids] == [("/v1/models", 200)] * 2


async def test_a_failure_is_logged_without_its_message(bare, caplog, monkeypatch):
    service, client = bare
    monkeypatch.setattr(service, "check_passage", {}.__getitem__)
    response = await client.post("/v1/keyterms/preview", json={"context": "private"})
    assert (response.status_code, response.json()["error"]["code"]) == (500, "internal_error")
    [line] = [Formatter().format(each) for each in caplog.records if each.levelno == logging.ERROR]
    assert json.loads(line)["exception"] == "KeyError"
    assert "private" not in line + response.text


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
async def test_a_full_disk_refuses_the_upload(bare, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "w+b", 0))  # noqa: SIM115, PTH123
    response = await bare[1].post("/v1/transcribe", files={"file": bytes(2 << 20)})
    assert (response.status_code, "No space left" in response.text) == (503, True)


async def test_liveness_fails_while_a_worker_hangs(bare):
    service, client = bare
    job = service.scheduler.submit(Lane.BULK, (release := threading.Event()).wait)
    assert (await client.get("/healthz")).status_code == 200
    eventually(lambda: service.scheduler.longest_job_seconds > 1)
    assert [(await client.get(path)).status_code for path in ("/healthz", "/readyz")] == [503, 503]
    release.set()
    job.result()
    eventually(lambda: not service.scheduler.longest_job_seconds)
    assert (await client.get("/healthz")).status_code == 200


def test_threads_follow_the_cpu_quota():
    """The quota's file is made in a mount namespace of the test's own."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs user namespaces")
    quota = (
        'mount -t tmpfs none /sys/fs/cgroup && echo 100000 100000 >/sys/fs/cgroup/cpu.max && "$@"'
    )
    cores = "from earmark.recognizer import usable_cores; print(usable_cores())"
    command = [*private, "sh", "-c", quota, "sh", sys.executable, "-c", cores]
    assert subprocess.check_output(command) == b"1\n"
