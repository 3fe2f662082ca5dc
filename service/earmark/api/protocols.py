"""Every protocol that the service speaks, and its description."""

from fastapi import FastAPI

from earmark.api import native


def install_protocols(app: FastAPI) -> None:
    app.include_router(native.router)
