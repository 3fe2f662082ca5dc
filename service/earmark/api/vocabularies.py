"""Named keyterm lists in a folder that the operator mounts."""

from pathlib import Path

from earmark.biasing.files import read_keyterms_file
from earmark.errors import InvalidRequest
from earmark.options import Options
from earmark.recognizer import Recognizer


class Vocabularies:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def borrow(self, owner: Recognizer, options: Options) -> Recognizer:
        """A borrower for these options, with the lists that they name added. It may block."""
        files = {path.stem: path for path in self._folder.iterdir()} if self._folder else {}
        entries = []
        for name in options.vocabulary:
            if name not in files:
                raise InvalidRequest(f"There is no vocabulary {name!r}.", "vocabulary")
            entries += read_keyterms_file(files[name].read_bytes(), files[name].name)
        return owner.borrow(options.model_copy(update={"vocabulary": ()}), entries)
