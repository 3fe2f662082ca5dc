"""Named keyterm lists in a folder that the operator mounts."""

import logging
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from earmark.biasing.files import read_keyterms_file
from earmark.errors import EarmarkError, InvalidKeyterms, InvalidRequest
from earmark.options import Entry, Options
from earmark.recognizer import Recognizer
from earmark.results import Result

log = logging.getLogger(__name__)

_SUFFIXES = ("", ".txt", ".json", ".csv", ".tsv")
_COMPILED = 32


class VocabularyState(Result):
    name: str
    model: str
    count: int | None
    """The terms in force. Null if no version has been good for this model."""
    problem: str | None
    """Why the file as it is now is not in force."""


class _Version:
    """One reading of a vocabulary's files. It is compared by identity, as a cache key."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.entries: list[Entry] = []
        self.problem: str | None = None
        try:
            for file in files:
                # This is what a write that has only begun, or has failed, leaves behind.
                if not (data := file.read_bytes()):
                    raise InvalidKeyterms(f"{file.name} is empty. For no terms, write [] in it.")
                self.entries += read_keyterms_file(data, file.name)
        except (EarmarkError, OSError) as error:
            self.problem = error.strerror if isinstance(error, OSError) else error.message


class _Vocabulary:
    def __init__(self, name: str) -> None:
        self.name = name
        self.stamp: object = None
        self.latest = _Version(())
        # By model, because one model can spell what another cannot.
        self.good: dict[str, _Version] = {}
        self.states: dict[str, VocabularyState] = {}

    def in_force(self, model: str) -> _Version:
        version = self.good.get(model, self.latest)
        if version.problem:
            raise InvalidKeyterms(
                f"The vocabulary {self.name!r} cannot be read: {version.problem}", "vocabulary"
            )
        return version


class Vocabularies:
    """The files are looked at whenever they are asked for, so every method may block."""

    def __init__(self, folder: Path | None, owners: Sequence[Recognizer]) -> None:
        if folder and not folder.is_dir():
            raise InvalidRequest(f"The vocabulary folder {folder} is not there.", "vocabulary_dir")
        self._folder, self._owners = folder, owners
        self._known: dict[str, _Vocabulary] = {}
        self._lock = threading.Lock()
        self._shared = lru_cache(_COMPILED)(_compile)
        self.states()

    def __contains__(self, name: str) -> bool:
        return name in self._files()

    def states(self) -> tuple[VocabularyState, ...]:
        files = self._files()
        refreshed = [self._refreshed(name, files[name]) for name in sorted(files)]
        return tuple(state for each in refreshed for state in each.states.values())

    def borrow(self, owner: Recognizer, options: Options) -> Recognizer:
        """A borrower for these options, with the lists that they name added."""
        if not options.vocabulary:
            return owner.borrow(options)
        files, versions = self._files(), []
        for name in sorted(set(options.vocabulary)):
            if name not in files:
                known = ", ".join(sorted(files)) or "none"
                raise InvalidRequest(
                    f"There is no vocabulary {name!r:.80}. The server has: {known}.", "vocabulary"
                )
            versions.append(self._refreshed(name, files[name]).in_force(owner.card.id))
        # A caller's own terms are never kept.
        compiler = _compile if options.keyterms or options.context else self._shared
        rest = options.model_copy(update={"vocabulary": (), "model": None})
        return compiler(owner, rest, *versions)

    def _files(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for path in sorted(self._folder.glob("[!.]*")) if self._folder else ():
            if path.suffix.lower() in _SUFFIXES and path.is_file():
                files.setdefault(path.stem, []).append(path)
        return files

    def _refreshed(self, name: str, files: Sequence[Path]) -> _Vocabulary:
        with self._lock:
            vocabulary = self._known.setdefault(name, _Vocabulary(name))
            if (stamp := list(map(_stamp, files))) != vocabulary.stamp:
                vocabulary.stamp, vocabulary.latest = stamp, _Version(files)
                for owner in self._owners:
                    self._adopt(vocabulary, owner)
            return vocabulary

    def _adopt(self, vocabulary: _Vocabulary, owner: Recognizer) -> None:
        name, model, latest = vocabulary.name, owner.card.id, vocabulary.latest
        before = vocabulary.states.get(model)
        count, problem = before.count if before else None, latest.problem
        if not problem:
            try:
                count = self._shared(owner, Options(), latest).keyterms.count
                vocabulary.good[model] = latest
            except EarmarkError as error:
                problem = error.message
        if problem:
            # The reason quotes terms, which stay out of logs.
            log.warning("Vocabulary %r is broken for %s; /v1/vocabularies says why", name, model)
        vocabulary.states[model] = VocabularyState(
            name=name, model=model, count=count, problem=problem
        )


def _compile(owner: Recognizer, options: Options, *versions: _Version) -> Recognizer:
    return owner.borrow(options, [entry for version in versions for entry in version.entries])


def _stamp(file: Path) -> tuple[int, ...]:
    try:
        found = file.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
