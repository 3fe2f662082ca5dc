"""Speech-to-text that gets your own words right."""

from earmark.errors import EarmarkError
from earmark.options import Keyterm, Options
from earmark.recognizer import Recognizer, load
from earmark.results import KeytermHit, Segment, Transcript, Word

__all__ = [
    "EarmarkError",
    "Keyterm",
    "KeytermHit",
    "Options",
    "Recognizer",
    "Segment",
    "Transcript",
    "Word",
    "load",
]
