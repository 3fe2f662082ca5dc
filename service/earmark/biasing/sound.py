"""Finding terms in text that sounds right and is spelt wrong."""

from collections.abc import Callable, Sequence

from earmark.biasing.forms import Form
from earmark.biasing.graph import Match


class SoundIndex:
    def __init__(self, forms: Sequence[Form], languages: Sequence[str]) -> None:
        self._forms = forms

    def find(
        self, text: str, taken: Sequence[Match], confidence: Callable[[int, int], float]
    ) -> list[Match]:
        return []
