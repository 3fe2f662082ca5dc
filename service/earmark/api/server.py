"""Running the application under uvicorn."""

import uvicorn

from earmark.api.app import create_app
from earmark.api.service import Service
from earmark.api.settings import Settings


def serve(settings: Settings) -> None:
    app = create_app(Service.load(settings))
    # No access log: a query can hold terms.
    uvicorn.run(app, host=settings.host, port=settings.port, access_log=False)
