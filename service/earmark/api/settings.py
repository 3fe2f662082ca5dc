"""The operator's settings. Each is a flag and an `EARMARK_*` environment variable."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from earmark.graphs.builder import Precision
from earmark.models.catalogue import DEFAULT_MODEL
from earmark.models.loading import default_cache_dir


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
