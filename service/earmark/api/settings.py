"""The operator's settings. Each is a flag and an `EARMARK_*` environment variable."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from earmark.graphs.builder import Precision
from earmark.models.catalogue import DEFAULT_MODEL
from earmark.models.loading import default_cache_dir

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/?#@*\s]+")


def _comma_separated(value: Any) -> list[str]:
    values = [value] if isinstance(value, str) else value
    return [part.strip() for each in values for part in each.split(",") if part.strip()]


Names = Annotated[list[str], NoDecode, BeforeValidator(_comma_separated)]


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EARMARK_", env_ignore_empty=True, use_attribute_docstrings=True, frozen=True
    )

    model: Names = Field([DEFAULT_MODEL], min_length=1)
    """A catalogue name or a folder. Repeatable; the first is the default."""
    precision: Precision = "int8"
    """The precision of the graphs."""
    cache_dir: Path = Field(default_factory=default_cache_dir)
    """Where built graphs are kept."""


class Settings(ModelSettings):
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on."""
    threads: PositiveInt | None = None
    """The cores to use. Default: those that the CPU quota allows."""
    system_context: str = ""
    """The system turn for Qwen3-ASR."""
    vocabulary_dir: Path | None = None
    """A folder of keyterm files that requests can name."""

    api_keys: Names = Field([], repr=False)
    """The keys that callers may use. Prefer the variable: other users can read a flag."""
    allow_no_key: bool = False
    """Listen beyond loopback with no key, open to all who can reach the port."""
    allowed_origins: Names = []
    """Origins whose pages may call the service, such as https://app.example.com, or *."""

    max_uploads: PositiveInt | None = None
    """The most POST requests in progress, working or waiting. Default: 16 a core."""
    max_streams: PositiveInt | None = None
    """The most open streams. Default: 10 a core."""
    max_upload_bytes: PositiveInt = 2 << 30
    """The largest request body."""
    max_audio_seconds: PositiveInt = 10 * 3600
    """The longest audio in a file. Streams have no such limit."""
    max_message_bytes: PositiveInt = 16 << 20
    """The largest WebSocket message."""
    max_text_bytes: PositiveInt = 4 << 20
    """The most text in one JSON body, one text message, or one form with its keyterms file."""
    max_context_characters: PositiveInt = 1_000_000
    """The longest passage."""
    idle_seconds: PositiveInt = 60
    """How long a caller may send nothing, or leave its answers unread."""
    drain_seconds: NonNegativeInt = 35
    """How long a stopping server waits for a stream's open segment to end."""
    hung_seconds: PositiveInt = 300
    """Liveness fails while one segment has taken longer than this."""

    @field_validator("allowed_origins")
    @classmethod
    def _as_browsers_send_them(cls, given: list[str]) -> list[str]:
        origins = [origin.lower().removesuffix("/") for origin in given]
        for origin in origins:
            if not _ORIGIN.fullmatch(origin):
                raise ValueError(f"{origin!r} is not an origin such as https://app.example.com")
        return [re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", each) for each in origins]
