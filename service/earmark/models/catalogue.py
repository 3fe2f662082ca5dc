"""The models that can be named, and the family of each architecture."""

from dataclasses import dataclass

from earmark.biasing.bias import Tuning
from earmark.models.base import Family
from earmark.models.parakeet import PARAKEET

DEFAULT_MODEL = "parakeet-tdt-0.6b-v3"


@dataclass(frozen=True)
class Listing:
    repository: str
    revision: str
    family: Family
    tuning: Tuning | None = None
    """Where this size was tuned apart from its family."""
    note: str | None = None


CATALOGUE = {
    DEFAULT_MODEL: Listing(
        "nvidia/parakeet-tdt-0.6b-v3", "541d1f99c6b0c3cd0b11a95167540bb8edefd82b", PARAKEET
    ),
}

# By the `model_type` in a checkpoint's config.json.
FAMILIES = {"parakeet_tdt": PARAKEET}
