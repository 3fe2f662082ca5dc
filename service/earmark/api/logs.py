"""Structured logs that cannot hold a caller's audio, terms, text or key."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Formatter(logging.Formatter):
    """One JSON object a line. A record's `fields` become its keys."""

    def __init__(self, for_people: bool = False) -> None:
        super().__init__()
        self._for_people = for_people

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {"request_id": request_id.get(), **getattr(record, "fields", {})}
        if record.exc_info and (error := record.exc_info[1]):
            # Where and of what kind, but not its message, which may quote the input.
            frames = traceback.extract_tb(error.__traceback__)
            fields["exception"] = type(error).__name__
            fields["stack"] = [f"{each.filename}:{each.lineno} {each.name}" for each in frames]
        fields = {name: value for name, value in fields.items() if value is not None}
        message = record.getMessage().strip()
        if self._for_people:
            return " ".join([message, *(f"{name}={value}" for name, value in fields.items())])
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps(
            {"time": time, "level": record.levelname.lower(), "message": message, **fields}
        )


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(for_people=sys.stderr.isatty()))
    # Below a warning, uvicorn logs each WebSocket's query.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("earmark").setLevel(logging.INFO)
    # Its warnings quote bytes of the body.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
