"""From a catalogue name or a folder to a loaded model, by way of the graph cache."""

import errno
import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub

from earmark.errors import ModelLoadError, ModelNotFound
from earmark.graphs.builder import Precision
from earmark.graphs.cache import cached
from earmark.graphs.checkpoint import Checkpoint
from earmark.models.base import Family, Model, Setup, read_json
from earmark.models.catalogue import CATALOGUE, FAMILIES, Listing
from earmark.models.exported import EXPORTED, MANIFEST
from earmark.results import ModelCard

log = logging.getLogger(__name__)


def default_cache_dir() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("EARMARK_CACHE_DIR") or base / "earmark")


def prepare(name: str, precision: Precision, cache_dir: Path) -> tuple[Family, Path]:
    """Download and build what the cache lacks. With a sound cache this needs no network."""
    source: Callable[[], Path]
    if listing := CATALOGUE.get(name):
        family, revision = listing.family, listing.revision
        source = lambda: _download(listing)  # noqa: E731
    elif (folder := Path(name).expanduser()).is_dir():
        if (folder / MANIFEST).exists():
            return EXPORTED, folder
        family, revision = _family_of(folder), _fingerprint(folder)
        source = lambda: folder  # noqa: E731
    else:
        raise ModelNotFound(
            f"{name!r} is neither a folder nor one of: {', '.join(CATALOGUE)}.", "model"
        )
    key = f"{model_id(name)}-{revision[:12]}-v{family.version}-{precision}"
    return family, cached(cache_dir / key, lambda out: _build(family, source(), out, precision))


def load_model(
    name: str, precision: Precision, cache_dir: Path, setup: Setup
) -> tuple[Model, ModelCard]:
    family, folder = prepare(name, precision, cache_dir)
    with _explained(f"Cannot load {name}"):
        model = family.load(folder, setup)
    listing = CATALOGUE.get(name)
    if listing:
        model.tuning = listing.tuning or model.tuning
        model.languages = listing.languages or model.languages
    return model, ModelCard(
        id=model_id(name),
        family=family.name,
        precision=precision if family.build else "as exported",
        languages=model.languages,
        capabilities=model.capabilities,
        note=(listing and listing.note) or family.note,
    )


def model_id(name: str) -> str:
    """What requests call the model: a folder goes by its own name, not by its path."""
    return name if name in CATALOGUE else Path(name).expanduser().resolve().name


def _download(listing: Listing) -> Path:
    log.info("Fetching %s", listing.repository)
    try:
        return Path(
            huggingface_hub.snapshot_download(
                listing.repository,
                revision=listing.revision,
                allow_patterns=["*.json", "model.safetensors", "model-*.safetensors"],
            )
        )
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        advice = (
            "Free some space, or set HF_HOME to a larger disk."
            if getattr(error, "errno", None) == errno.ENOSPC
            else "Run `earmark pull` where the hub can be reached, or name a folder with the model."
        )
        raise ModelLoadError(
            f"Could not download {listing.repository} from huggingface.co: {reason} {advice}"
        ) from error


def _family_of(folder: Path) -> Family:
    if not (folder / "config.json").exists():
        raise ModelLoadError(f"{folder} has no config.json, nor an {MANIFEST} for ONNX graphs.")
    with _explained(f"Cannot read {folder / 'config.json'}"):
        architecture = str(read_json(folder / "config.json")["model_type"])
    if architecture not in FAMILIES:
        raise ModelLoadError(
            f"{folder} holds a model of type {architecture!r}. Supported: {', '.join(FAMILIES)}."
        )
    return FAMILIES[architecture]


def _fingerprint(folder: Path) -> str:
    """Changes whenever a file in the folder does."""
    stats = [(path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file()]
    listing = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def _build(family: Family, source: Path, out: Path, precision: Precision) -> None:
    if missing := [name for name in family.files if not (source / name).exists()]:
        raise ModelLoadError(f"{source} lacks {', '.join(missing)}.")
    log.info("Building %s graphs in %s", precision, out.parent)
    for path in source.glob("*.json"):
        shutil.copyfile(path, out / path.name)
    assert family.build
    with _explained(f"Cannot build {source}"):
        family.build(Checkpoint(source), read_json(source / "config.json"), out, precision)


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    """A folder can be wrong in any way, and the libraries that read it raise plain exceptions."""
    try:
        yield
    except (ModelLoadError, OSError):
        raise
    except KeyError as error:
        raise ModelLoadError(f"{failure}: its JSON files lack {error}.") from error
    except Exception as error:
        raise ModelLoadError(f"{failure}: {' '.join(str(error).split())}") from error
