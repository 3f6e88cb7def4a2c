"""The JSON API. docs/serve.md describes each call."""

import json
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from zoo.errors import ZooError
from zoo.prediction.measures import measure
from zoo.prediction.pages import TALLEST
from zoo.prediction.predictor import REGION_VIEWERS, VIEWERS
from zoo.prediction.region_files import MODEL
from zoo.prediction.region_tables import Tables, stacked, table_csv
from zoo.prediction.regions import Region
from zoo.prediction.rules import SHORTEST_SECONDS
from zoo.render.drawing import HEAT_COLOURS, HEAT_STOPS
from zoo.render.marks import PATH_COLOURS, Outline
from zoo_cli.web import replies
from zoo_cli.web.models import Models
from zoo_cli.web.queries import DrawingQuery, ModelQuery, RegionsQuery, ViewQuery
from zoo_cli.web.results import Results
from zoo_cli.web.uploads import MOST_UPLOAD, Uploads

Document = dict[str, Any]


class Api:
    def __init__(self, models: Models) -> None:
        self.models, self.uploads, self.results = models, Uploads(), Results(models)

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/setup")(self.setup)
        router.get("/downloads")(self.downloads)
        router.post("/model")(self.model)
        router.post("/pictures")(self.add_picture)
        router.get("/pictures/{key}")(self.preview)
        router.post("/view")(self.view)
        router.post("/view.png")(self.drawing)
        router.post("/table")(self.table)
        router.post("/table.csv")(self.table_csv)
        router.post("/regions.csv")(self.regions_csv)
        return router

    def setup(self) -> Document:
        return {
            "models": self.models.listed(),
            "most_upload": MOST_UPLOAD,
            "shortest_seconds": SHORTEST_SECONDS,
            "viewers": {"heatmap": VIEWERS, "regions": REGION_VIEWERS},
            "path_colours": PATH_COLOURS,
            "heat_colours": list(zip(HEAT_STOPS, HEAT_COLOURS, strict=True)),
        }

    async def downloads(self) -> Document:
        return {"downloads": self.models.downloads()}

    def model(self, query: ModelQuery) -> Document:
        served = self.models.get(query.model)
        if query.download:
            served.transfer.allowed = True
        opened = served.ready()
        return {
            "name": query.model,
            "notes": opened.predictor.spec.notes,
            "first_branch": opened.first_branch,
            "branches": [asdict(branch) for branch in opened.branches.values()],
        }

    async def add_picture(self, request: Request) -> Document:
        upload = await run_in_threadpool(self.uploads.add, await request.body())
        width, height = upload.size
        return {"id": upload.id, "width": width, "height": height, "tall": height > TALLEST * width}

    def preview(self, key: str) -> Response:
        return Response(self.uploads.get(key).preview, media_type="image/jpeg")

    def view(self, query: ViewQuery) -> Document:
        upload = self.uploads.get(query.picture)
        return replies.view_document(self.results.view(query, upload, query.hurry))

    def drawing(self, query: DrawingQuery) -> Response:
        upload = self.uploads.get(query.version.picture)
        regions = query.version.named_regions(upload.size) if query.version.regions else []
        outlines = [Outline(region.name, region.boxes) for region in regions]
        view = self.results.view(query, upload)
        drawn = self.uploads.workers.submit(replies.drawing, upload, view, outlines, query)
        return Response(drawn.result(), media_type="image/png")

    def table(self, query: RegionsQuery) -> Document:
        return {"regions": json.loads(stacked(self._tables(query)).to_json(orient="records"))}

    def table_csv(self, query: RegionsQuery) -> Response:
        return Response(table_csv(self._tables(query)), media_type="text/csv")

    def regions_csv(self, query: RegionsQuery) -> Response:
        return Response(replies.regions_csv(self._regions(query)), media_type="text/csv")

    def _regions(self, query: RegionsQuery) -> dict[str, list[Region]]:
        if len({version.name for version in query.versions}) < len(query.versions):
            raise ZooError("Give each version a name of its own.")
        return {
            version.name: version.named_regions(self.uploads.get(version.picture).size)
            for version in query.versions
        }

    def _tables(self, query: RegionsQuery) -> Tables:
        regions, tables = self._regions(query), {}
        for version in query.versions:
            upload = self.uploads.get(version.picture)
            simulation = self.results.simulation(query, upload, REGION_VIEWERS)
            tables[version.name, MODEL] = measure(simulation, regions[version.name])
        return tables
