"""Uvicorn, from the first model's warming to the last download's end."""

import socket

import uvicorn

from zoo_cli.web.app import create_app
from zoo_cli.web.models import Models


class Server(uvicorn.Server):
    def __init__(self, models: Models) -> None:
        app = create_app(models)
        super().__init__(
            uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", proxy_headers=False)
        )
        self.models = models

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self.models.first.warm()
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.models.stop_downloads()  # Uvicorn waits for the requests that wait for them.
        await super().shutdown(sockets)
