"""Calling a server with a key, reading its metrics, and speaking raw HTTP to it."""

import json
import socket
import time
from http.client import HTTPResponse

import httpx
import websockets
from prometheus_client.parser import text_string_to_metric_families

KEY, ORIGIN = "s3cret-key", "https://app.example.com"
AUTH = {"Authorization": f"Bearer {KEY}"}


def call(server, method, path, headers=AUTH, **content):
    return httpx.request(method, server.url + path, headers=headers, timeout=120, **content)


def upload(server, data, headers=AUTH, **fields):
    return call(server, "POST", "/v1/transcribe", headers, files={"file": data}, data=fields)


def connect(server, path="/v1/stream", headers=AUTH, query=None, **options):
    url = server.ws_url(path, **query or {})
    return websockets.connect(url, additional_headers=headers, ping_interval=None, **options)


async def next_event(socket):
    return json.loads(await socket.recv())


def metric(server, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(call(server, "GET", "/metrics").text)
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"earmark_{name}" and labels.items() <= sample.labels.items()
    )


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def comes_to_rest(server):
    gauges = ("open_uploads", "open_streams", "queue_depth")
    eventually(lambda: not any(metric(server, name) for name in gauges))


def begin_post(server, length, path="/v1/listen", body=b"", boundary=None, key=KEY):
    """A connection on which a request's head, and perhaps only some of its body, has been sent."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
    if boundary:
        head += f"Content-Type: multipart/form-data; boundary={boundary}\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + body)
    return connection


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read().decode()
