from functools import cache

import pytest

import earmark
from tests.models.checkpoints import QWEN_CONTEXT, checkpoint


@pytest.fixture(scope="session")
def random_folder(tmp_path_factory):
    parent = tmp_path_factory.mktemp("checkpoints")
    return cache(lambda name: checkpoint(name, parent))


@pytest.fixture(scope="session")
def random_model(random_folder, tmp_path_factory):
    options = {"cache_dir": tmp_path_factory.mktemp("graphs"), "system_context": QWEN_CONTEXT}
    loaded = {}

    def load(name, precision="fp32"):
        if (key := (name, precision)) not in loaded:
            folder = random_folder(name)
            loaded[key] = earmark.load(folder, precision=precision, threads=1, **options)
        return loaded[key].borrower.model

    yield load
    for recognizer in loaded.values():
        recognizer.close()
