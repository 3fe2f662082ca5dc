import pytest

from tests.clients.clips import KEY
from tests.support.server import running_server


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabularies")
    (folder / "ops.txt").write_text("Grafana\nCeph\n")
    return folder


@pytest.fixture(scope="package")
def keyed(folder):
    """A server as an operator would run it: with a key and a vocabulary folder."""
    with running_server("--vocabulary-dir", folder, env={"EARMARK_API_KEYS": KEY}) as running:
        yield running
