"""The application factory."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from earmark.api import health
from earmark.api.protocols import install_protocols
from earmark.api.service import Service
from earmark.errors import EarmarkError, InvalidRequest
from earmark.events import Error
from earmark.options import refusal


def create_app(service: Service) -> FastAPI:
    app = FastAPI(title="Earmark", version=version("earmark"), docs_url=None, redoc_url=None)
    app.state.service = service
    app.include_router(health.router)
    install_protocols(app)
    for kind in (EarmarkError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)
    return app


async def _respond(request: Request, error: Exception) -> JSONResponse:
    status, headers = 500, None
    if isinstance(error, RequestValidationError):
        error = refusal(error.errors()[0], skip=1)
    if isinstance(error, EarmarkError):
        status = error.status
    elif isinstance(error, HTTPException):
        status, headers, error = error.status_code, error.headers, InvalidRequest(error.detail)
    body = Error.of(error).model_dump(exclude={"type"})
    return JSONResponse({"error": body}, status, headers)
