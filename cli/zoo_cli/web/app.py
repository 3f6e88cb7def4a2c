"""The page's files and its API, behind the guard."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, HTTPException, Response
from starlette.types import ASGIApp

from zoo_cli.web.api import Api
from zoo_cli.web.guard import Guard
from zoo_cli.web.models import Models
from zoo_cli.web.refusals import answer_errors
from zoo_cli.web.uploads import MOST_UPLOAD

# Not from `mimetypes`: a Windows registry may call a script plain text, which browsers refuse.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}


def create_app(models: Models) -> ASGIApp:
    app = FastAPI(openapi_url=None)  # Its pages of documentation would load scripts from afar.
    answer_errors(app)
    app.include_router(Api(models).router())
    # Read now, so that no request leads to the disk.
    folder = files(__package__) / "static"
    static = {file.name: file.read_bytes() for file in folder.iterdir()}

    @app.get("/")
    async def index() -> Response:
        return await page_file("index.html")

    @app.get("/{name}")
    async def page_file(name: str) -> Response:
        if name not in static:
            raise HTTPException(404)
        return Response(static[name], media_type=MEDIA_TYPES.get(PurePath(name).suffix))

    return Guard(app, {"/api/pictures": MOST_UPLOAD})
