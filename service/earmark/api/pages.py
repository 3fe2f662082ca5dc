"""The playground and the API reference: static files that load nothing from other hosts."""

from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # Checked on every load, or an upgrade would leave a browser with a mix of two versions.
    "Cache-Control": "no-cache",
}


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def install(app: FastAPI) -> None:
    app.mount("/static", _Assets(directory=_FOLDER))

    @app.get("/", include_in_schema=False)
    async def playground() -> FileResponse:
        return FileResponse(_FOLDER / "playground.html", headers=_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def reference() -> FileResponse:
        return FileResponse(_FOLDER / "reference.html", headers=_HEADERS)
