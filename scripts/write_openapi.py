"""Write the API documents into openapi/. No model is loaded."""

import json
from pathlib import Path

from earmark.api.app import create_app
from earmark.api.documents import asyncapi
from earmark.api.service import Service
from earmark.api.settings import Settings
from earmark.pipeline.scheduler import Scheduler

FOLDER = Path(__file__).parents[1] / "openapi"

scheduler = Scheduler(1)
app = create_app(Service(Settings(), scheduler, []))
for name, document in {"openapi": app.openapi(), "asyncapi": asyncapi(app.version)}.items():
    (FOLDER / f"{name}.json").write_text(json.dumps(document, indent=2) + "\n")
scheduler.close()
