"""A real `earmark serve` process, and a real WebSocket client for it."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlencode

import httpx
import numpy as np
import websockets

from tests.support.speech import encode, pcm


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Server:
    port: int
    process: subprocess.Popen

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def ws_url(self, path="/v1/stream", **query):
        return f"ws://127.0.0.1:{self.port}{path}?{urlencode(query, doseq=True)}"

    def post(self, audio, files=None, **fields):
        """POST /v1/transcribe with samples, or with a file's bytes."""
        data = encode(audio) if isinstance(audio, np.ndarray) else audio
        files = {"file": ("audio", data), **(files or {})}
        return httpx.post(f"{self.url}/v1/transcribe", data=fields, files=files, timeout=600)

    def transcribe(self, audio, **fields):
        response = self.post(audio, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    async def stream(self, *script, frame_bytes=3200, **query):
        """Send samples, bytes and messages, then `close`. Gives the events and close code."""
        async with websockets.connect(self.ws_url(**query)) as socket:

            async def send():
                for step in (*script, {"type": "close"}):
                    if isinstance(step, dict | str):
                        await socket.send(step if isinstance(step, str) else json.dumps(step))
                        continue
                    data = pcm(step) if isinstance(step, np.ndarray) else step
                    for at in range(0, len(data), frame_bytes):
                        await socket.send(data[at : at + frame_bytes])

            sending, events = asyncio.create_task(send()), []
            with suppress(websockets.ConnectionClosed):
                async for text in socket:
                    events.append(json.loads(text))
            with suppress(websockets.ConnectionClosed):
                await sending
            return events, socket.close_code


def finals(events):
    return [event for event in events if event["type"] == "final"]


@contextmanager
def running_server(*flags, env=None, **popen):
    port = free_port()
    command = [sys.executable, "-m", "earmark", "serve", "--port", str(port), *map(str, flags)]
    with subprocess.Popen(command, env=os.environ | (env or {}), **popen) as process:
        server = Server(port, process)
        try:
            while not _is_ready(server):
                assert process.poll() is None, "the server ended while starting"
                time.sleep(0.1)
            yield server
        finally:
            process.kill()


def _is_ready(server):
    try:
        return httpx.get(f"{server.url}/readyz").status_code == 200
    except httpx.TransportError:
        return False
