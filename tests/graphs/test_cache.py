"""The cache recovers from whatever happened to it, or says what to do."""

import errno
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from earmark.errors import ModelLoadError
from earmark.graphs.cache import cached


class Build:
    calls = 0

    def __call__(self, folder):
        self.calls += 1
        (folder / "graph").write_text("whole")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache" / "model"


def test_many_callers_build_once(folder):
    build = Build()
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(cached, [folder] * 8, [build] * 8)) == {folder}
    assert build.calls == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("graph", "whale"),
        ("graph", ""),
        ("graph", None),
        ("checksums.json", None),
        ("checksums.json", '{"gra'),
        ("checksums.json", "{}"),
        ("checksums.json", "[1]"),
    ],
)
def test_a_damaged_cache_is_built_again(folder, name, content):
    path = cached(folder, build := Build()) / name
    path.unlink() if content is None else path.write_text(content)
    assert (cached(folder, build) / "graph").read_text() == "whole"
    assert build.calls == 2


def test_a_build_that_was_killed_leaves_nothing_in_the_way(folder):
    script = (
        "import os, pathlib, sys; from earmark.graphs.cache import cached;"
        "cached(pathlib.Path(sys.argv[1]), lambda out: "
        "((out / 'half').write_text('x'), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", script, folder]).returncode == -signal.SIGKILL
    names = {path.name for path in cached(folder, Build()).iterdir()}
    assert names == {"graph", "checksums.json"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named_and_its_space_given_back(folder):
    def fill(out):
        (out / "graph").symlink_to("/dev/full")
        (out / "graph").write_text("whole")

    with pytest.raises(ModelLoadError, match=r"No space left.*EARMARK_CACHE_DIR") as raised:
        cached(folder, fill)
    assert raised.value.__cause__.errno == errno.ENOSPC
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == []


def test_a_sound_cache_is_not_written_to(folder):
    cached(folder, Build())
    folder.with_name("model.lock").unlink(missing_ok=True)
    cached(folder, Build())
    assert list(folder.parent.iterdir()) == [folder]
