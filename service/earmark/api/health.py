"""Probes for a load balancer, and metrics for Prometheus."""

from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.responses import PlainTextResponse

from earmark.api.native import ErrorBody
from earmark.api.service import service_of
from earmark.errors import Overloaded

router = APIRouter()
_FAILING: dict[int | str, dict[str, Any]] = {503: {"model": ErrorBody}}


@router.get("/healthz", responses=_FAILING)
async def healthz(request: Request) -> dict[str, str]:
    """Liveness. It fails while a worker hangs, which only a restart can mend."""
    service = service_of(request)
    if (seconds := service.scheduler.longest_job_seconds) > service.settings.hung_seconds:
        raise Overloaded(f"A worker has spent {seconds:.0f} s on one segment.")
    return {"status": "ok"}


@router.get("/readyz", responses=_FAILING)
async def readyz(request: Request) -> dict[str, str]:
    """Readiness. Models are loaded before the port opens; it fails once the server is stopping."""
    service_of(request).capacity.check_not_draining()
    return await healthz(request) | {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Metrics, in Prometheus's text format."""
    registry = service_of(request).metrics.registry
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
