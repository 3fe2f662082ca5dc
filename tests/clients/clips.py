"""A sentence that the model gets wrong without its term, and one that needs none."""

from tests.support.speech import encode, say, spaced

KEY = "a-key-for-the-client-tests"
TERM = "Grafana"


def jargon():
    return say("We moved the dashboards to gruh fahna.")


def plain():
    return say("Thank you for calling.")


def wav(*clips):
    return encode(spaced(*(clips or [jargon()])))


def damaged():
    """A FLAC file whose first sentence can be read."""
    data = encode(spaced(plain(), plain(), plain()), "flac", "flac")
    return data[: len(data) // 2] + bytes(range(256)) * 200
