"""The examples in the API documents. Being models, they cannot drift from the schemas."""

from earmark import events
from earmark.events import Event, Message
from earmark.options import Keyterm
from earmark.results import KeytermHit, KeytermSummary, Transcript, Word

OPTIONS = {
    "keyterms": ["Kubernetes", {"text": "etcd", "weight": 3.0, "sounds_like": ["et see dee"]}],
    "context": "Our Ceph cluster is watched by Grafana.",
}

_MODEL = "parakeet-tdt-0.6b-v3"
_SUMMARY = KeytermSummary(count=1, boost=3.0)
_WORDS = (
    Word(text="Restart", start=0.32, end=0.8, confidence=0.98),
    Word(text="etcd.", start=0.8, end=1.36, confidence=0.04),
)
_HIT = KeytermHit(
    term="etcd", heard="Etcd", match="spelling", start=0.8, end=1.36, reward=9.0, confidence=0.04
)
_FINAL = events.Final(
    id=0,
    start=0.096,
    end=1.6,
    text="Restart etcd.",
    acoustic_score=-3.4,
    completion_reward=9.0,
    words=_WORDS,
    keyterm_hits=(_HIT,),
    revision=1,
    audio_end=1.6,
    reason="silence",
)

TRANSCRIPT = Transcript.of(
    [_FINAL.segment()], model=_MODEL, duration=2.1, language_applied=False, keyterms=_SUMMARY
)
MESSAGES: tuple[Message, ...] = (
    events.SetKeyterms(keyterms=("Ceph", Keyterm(text="etcd", weight=3.0)), ref=1),
    events.SetContext(context="Our Ceph cluster is watched by Grafana.", max_terms=50, ref=2),
    events.Finalize(ref=3),
    events.KeepAlive(),
    events.Mark(ref=4),
    events.Close(),
)
EVENTS: tuple[Event, ...] = (
    events.Ready(
        model=_MODEL, limits={"max_keyterms": 10_000}, keyterms=_SUMMARY, language_applied=False
    ),
    events.SpeechStarted(id=0, start=0.096),
    events.Partial(id=0, text="Restart", start=0.096, end=0.8, words=_WORDS[:1]),
    _FINAL,
    events.KeytermsSet(count=2, boost=3.0, revision=1, ref=1),
    events.Finalized(ref=3),
    events.Marked(audio_end=1.824, ref=4),
    events.Draining(),
    events.Done(audio_end=2.1),
    events.Error(code="invalid_request", message="Unknown option 'keyterm'.", param="keyterm"),
)
