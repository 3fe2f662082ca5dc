import pytest
from hypothesis import settings

import earmark
from tests.support.server import running_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def parakeet():
    with earmark.load() as recognizer:
        yield recognizer


@pytest.fixture(scope="session")
def server():
    """The default model with default settings."""
    with running_server() as running:
        yield running
