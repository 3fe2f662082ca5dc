"""Generated requests and messages cause no failure, hang or leak."""

import asyncio
import contextlib
import json
import random
import subprocess
import sys
from pathlib import Path

import psutil
from websockets.exceptions import ConnectionClosed

from tests.operation.support import comes_to_rest, connect, eventually, metric
from tests.support.speech import encode, pcm, say

TYPES = ["set_keyterms", "set_context", "finalize", "keep_alive", "mark", "close", "other"]
TYPES += ["Configure", "Finalize", "KeepAlive", "CloseStream"]
FIELDS = ["keyterms", "keyterm_boost", "context", "max_terms", "ref"]
VALUES = [None, True, -1, 3, 1e999, 10**30, "", "Ceph", "\ud800", "<|en|>", "x" * 2000, {}, []]
VALUES += [["Ceph", "etcd"], [""], [None], [{"text": "a", "weight": 99, "sounds_like": ["\0"]}]]
QUERIES = [
    ("/v1/stream", {"partials": False}),
    ("/v1/stream", {"encoding": "mulaw", "sample_rate": 8000, "channels": 3}),
    ("/v1/stream", {"encoding": "pcm_f32le", "start_offset": 1e9}),
    ("/v1/stream", {"encoding": "container"}),
    ("/v1/listen", {"encoding": "linear16", "sample_rate": 16000}),
    ("/v1/listen", {}),
]


def test_schemathesis_finds_no_server_error(server, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    flags = "--checks not_a_server_error --max-examples 15 --seed 1 --request-timeout 60"
    flags += " --phases coverage,fuzzing --suppress-health-check all"
    run = subprocess.run([*command, *flags.split()], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-4000:]
    comes_to_rest(server)


def random_frames(chance, audio):
    at = 0
    for _ in range(chance.randrange(14)):
        kind = chance.random()
        if kind < 0.4:
            yield audio[at : (at := at + chance.randrange(5000))]
        elif kind < 0.5:
            yield chance.randbytes(chance.choice([0, 1, 999]))
        elif kind < 0.6:
            yield chance.choice(["", "{", "[]", "null", "[" * 5000, '{"type": {}}'])
        else:
            fields = {
                name: chance.choice(VALUES) for name in chance.sample(FIELDS, chance.randrange(3))
            }
            yield json.dumps({"type": chance.choice(TYPES), **fields})


async def converse(server, seed, speech, webm):
    chance = random.Random(seed)
    path, query = QUERIES[seed % len(QUERIES)]
    audio = (
        webm
        if query.get("encoding", "container" * (path == "/v1/listen")) == "container"
        else speech
    )
    async with connect(server, path, query=query) as socket, asyncio.timeout(60):
        with contextlib.suppress(ConnectionClosed):
            for frame in random_frames(chance, audio):
                await socket.send(frame)
            if chance.random() < 0.3:
                socket.transport.abort()
                return
            await socket.send(json.dumps({"type": "close" if "stream" in path else "CloseStream"}))
        await socket.wait_closed()
    assert socket.close_code in (1000, 1007, 1008), seed


async def test_random_streams_end_well_and_leave_nothing_behind(server):
    speech = say("Please close the door.")
    webm = encode(speech, "webm", "libopus", to_rate=48000)
    process = psutil.Process(server.process.pid)
    comes_to_rest(server)
    files, threads = process.num_fds(), process.num_threads()
    for seed in range(90):
        await converse(server, seed, pcm(speech), webm)
    comes_to_rest(server)
    assert not metric(server, "refusals_total", code="internal_error")
    # The shared pool may have grown by a few threads; a leak would leave one for each stream.
    eventually(lambda: process.num_fds() <= files + 1 and process.num_threads() <= threads + 4)
