"""The application factory."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response

from earmark.api import health
from earmark.api.access import Access
from earmark.api.admission import Admission
from earmark.api.limits import Limits
from earmark.api.protocols import error_body, install_protocols
from earmark.api.records import Records
from earmark.api.refusals import error_response
from earmark.api.service import Service
from earmark.errors import EarmarkError, InvalidRequest
from earmark.options import refusal


def create_app(service: Service) -> FastAPI:
    """Every route passes the same guards, from the first listed to the last."""
    settings = service.settings
    guards = [
        Middleware(Records, service.metrics),
        Middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["Retry-After", "X-Request-Id"],
        ),
        Middleware(Access, settings),
        Middleware(Admission, service.capacity),
        Middleware(Limits, settings),
    ]
    app = FastAPI(
        title="Earmark",
        version=version("earmark"),
        docs_url=None,
        redoc_url=None,
        middleware=guards,
        # An OpenTelemetry agent, which a cluster may inject, would be sent queries and inputs.
        telemetry={"tracing": False, "logs": False},
    )
    app.state.service, app.state.error_body = service, error_body
    app.include_router(health.router)
    install_protocols(app)
    for kind in (EarmarkError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _respond)
    return app


async def _respond(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        refused = InvalidRequest(error.detail)
        return error_response(request.scope, refused, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        error = refusal(error.errors()[0], skip=1)
    return error_response(request.scope, error)
