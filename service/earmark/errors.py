"""Every failure that a caller can act on, with the code and status it has on the wire."""

from typing import ClassVar


class EarmarkError(Exception):
    code: ClassVar[str] = "internal_error"
    status: ClassVar[int] = 500

    def __init__(self, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.param = param


class InvalidAudio(EarmarkError):
    code, status = "invalid_audio", 400


class Unauthorized(EarmarkError):
    code, status = "unauthorized", 401


class Forbidden(EarmarkError):
    code, status = "forbidden", 403


class ModelNotFound(EarmarkError):
    code, status = "model_not_found", 404


class TimedOut(EarmarkError):
    code, status = "timeout", 408


class TooLarge(EarmarkError):
    code, status = "too_large", 413


class InvalidRequest(EarmarkError):
    code, status = "invalid_request", 422


class InvalidKeyterms(EarmarkError):
    code, status = "invalid_keyterms", 422


class CapabilityNotSupported(EarmarkError):
    code, status = "capability_not_supported", 422


class Overloaded(EarmarkError):
    code, status = "overloaded", 503


class ModelLoadError(EarmarkError):
    """A model could not be downloaded, built or opened."""

    code = "model_load_failed"
