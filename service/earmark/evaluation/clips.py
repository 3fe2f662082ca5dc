"""Test sets: a manifest of JSON lines, or a LibriSpeech folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from earmark.errors import InvalidRequest
from earmark.options import Entries, refusal


class _Line(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Clip(_Line):
    id: str = ""
    audio: Path
    text: str
    keyterms: Entries | None = None
    language: str | None = None


class Transcribed(_Line):
    """Another system's text for a clip."""

    id: str
    text: str


L = TypeVar("L", bound=_Line)


def read_clips(paths: Sequence[Path], limit: int | None = None) -> list[Clip]:
    """The first `limit` clips of each set. All are checked before any is transcribed."""
    clips = []
    for path in paths:
        found = list(_librispeech(path) if path.is_dir() else _manifest(path))[:limit]
        if not found:
            raise InvalidRequest(f"{path} holds no clips.")
        clips += found
    for clip in clips:
        if not clip.audio.is_file():
            raise InvalidRequest(f"The audio of clip {clip.id} is missing: {clip.audio}")
    if repeated := [id for id, count in Counter(clip.id for clip in clips).items() if count > 1]:
        raise InvalidRequest(f"More than one clip has the id {repeated[0]}.")
    return clips


def read_transcripts(path: Path) -> dict[str, str]:
    return {line.id: line.text for line in _json_lines(path, Transcribed)}


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise InvalidRequest(f"{path} is not UTF-8. Save it as UTF-8.") from None


def _json_lines(path: Path, kind: type[L]) -> Iterator[L]:
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            try:
                yield kind.model_validate_json(line)
            except ValidationError as error:
                first = error.errors()[0]
                reason = refusal(first).message if first["loc"] else "it must be one JSON object."
                raise InvalidRequest(f"{path}, line {number}: {reason}") from None


def _manifest(path: Path) -> Iterator[Clip]:
    for clip in _json_lines(path, Clip):
        placed = {"audio": path.parent / clip.audio, "id": clip.id or str(clip.audio)}
        yield clip.model_copy(update=placed)


def _librispeech(folder: Path) -> Iterator[Clip]:
    for transcript in sorted(folder.rglob("*.trans.txt")):
        for line in filter(str.strip, read_lines(transcript)):
            id, _, text = line.strip().partition(" ")
            yield Clip(id=id, audio=transcript.with_name(f"{id}.flac"), text=text.lower())
