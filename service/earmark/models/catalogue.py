"""The models that can be named, and the family of each architecture."""

from dataclasses import dataclass

from earmark.biasing.bias import Tuning
from earmark.models.base import NOT_RUN, Family
from earmark.models.moonshine import MOONSHINE, MOONSHINE_STREAMING
from earmark.models.parakeet import PARAKEET
from earmark.models.qwen import QWEN3_ASR
from earmark.models.wav2vec2 import WAV2VEC2
from earmark.models.whisper import WHISPER

DEFAULT_MODEL = "parakeet-tdt-0.6b-v3"

# A revision is pinned once its weights have been run.
_UNPINNED = "main"
_ENGLISH = ("en",)


@dataclass(frozen=True)
class Listing:
    repository: str
    revision: str
    family: Family
    tuning: Tuning | None = None
    """Where this size was tuned apart from its family."""
    note: str | None = None
    languages: tuple[str, ...] = ()
    """Where the checkpoint's files do not say."""


CATALOGUE = {
    DEFAULT_MODEL: Listing(
        "nvidia/parakeet-tdt-0.6b-v3", "541d1f99c6b0c3cd0b11a95167540bb8edefd82b", PARAKEET
    ),
    "whisper-tiny": Listing(
        "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", WHISPER
    ),
    "whisper-base": Listing(
        "openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb", WHISPER
    ),
    "whisper-small": Listing(
        "openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d", WHISPER
    ),
    "whisper-large-v3-turbo": Listing(
        "openai/whisper-large-v3-turbo", _UNPINNED, WHISPER, note=NOT_RUN
    ),
    "wav2vec2-base-960h": Listing(
        "facebook/wav2vec2-base-960h",
        "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
        WAV2VEC2,
        languages=_ENGLISH,
    ),
    "qwen3-asr-0.6b": Listing("Qwen/Qwen3-ASR-0.6B-hf", _UNPINNED, QWEN3_ASR),
    **{
        name: Listing(f"moonshine-ai/{name}", _UNPINNED, family, languages=_ENGLISH)
        for name, family in [
            ("moonshine-streaming-tiny", MOONSHINE_STREAMING),
            ("moonshine-streaming-small", MOONSHINE_STREAMING),
            ("moonshine-streaming-medium", MOONSHINE_STREAMING),
            ("moonshine-tiny", MOONSHINE),
            ("moonshine-base", MOONSHINE),
        ]
    },
}

# By the `model_type` in a checkpoint's config.json.
FAMILIES = {
    "parakeet_tdt": PARAKEET,
    "whisper": WHISPER,
    "wav2vec2": WAV2VEC2,
    "qwen3_asr": QWEN3_ASR,
    "moonshine": MOONSHINE,
    "moonshine_streaming": MOONSHINE_STREAMING,
}
