import pytest

from tests.operation.support import KEY, ORIGIN
from tests.support.server import running_server

_SMALL = {
    "API_KEYS": f"an-older-key,{KEY}",
    "ALLOWED_ORIGINS": ORIGIN,
    "MAX_UPLOADS": 2,
    "MAX_STREAMS": 2,
    "MAX_UPLOAD_BYTES": 20_000_000,
    "MAX_AUDIO_SECONDS": 600,
    "IDLE_SECONDS": 2,
}


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """A server with keys and small limits. Its `log` is a file, and its `scratch` is its TMPDIR."""
    log, scratch = tmp_path_factory.mktemp("log") / "log", tmp_path_factory.mktemp("scratch")
    env = {f"EARMARK_{name}": str(value) for name, value in _SMALL.items()}
    with (
        log.open("w") as file,
        running_server(env=env | {"TMPDIR": str(scratch)}, stdout=file, stderr=file) as server,
    ):
        server.log, server.scratch = log, scratch
        yield server
