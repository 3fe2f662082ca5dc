"""Built graphs on disk: whole or absent, checked when opened, and built by one process only."""

import json
import logging
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from earmark.errors import ModelLoadError

log = logging.getLogger(__name__)

_CHECKSUMS = "checksums.json"


def cached(folder: Path, build: Callable[[Path], None]) -> Path:
    """Return `folder`, first filling it with `build` if it is missing or damaged."""
    # A sound cache is read without a lock, so that it may be on a read-only volume.
    if _is_sound(folder):
        return folder
    scratch = folder.with_name(folder.name + ".partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(folder.name + ".lock")):
            if _is_sound(folder):
                return folder
            if folder.exists():
                log.warning("%s is damaged; building it again", folder)
                shutil.rmtree(folder)
            shutil.rmtree(scratch, ignore_errors=True)
            try:
                scratch.mkdir()
                build(scratch)
                checksums = {path.name: _checksum(path) for path in scratch.iterdir()}
                (scratch / _CHECKSUMS).write_text(json.dumps(checksums))
                scratch.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise ModelLoadError(
            f"Cannot build the model in {folder.parent}: {error.strerror or error}. "
            "Set EARMARK_CACHE_DIR to a writable folder with enough space."
        ) from error
    return folder


def _is_sound(folder: Path) -> bool:
    try:
        checksums = json.loads((folder / _CHECKSUMS).read_bytes())
        return bool(checksums) and all(
            _checksum(folder / name) == value for name, value in checksums.items()
        )
    except (OSError, ValueError, AttributeError):
        return False


def _checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
    return value
