"""Results in the forms that the page shows and downloads."""

import base64
import io
from collections.abc import Sequence
from typing import Any

from PIL import Image

from zoo.data.images import load_rgb
from zoo.density import Density
from zoo.io.csv_text import to_csv
from zoo.prediction.regions import COLUMNS, Region, boxes_csv
from zoo.prediction.results import absence
from zoo.prediction.sampler import Viewing
from zoo.render.drawing import heat_layer, outline_overlay
from zoo.render.marks import Outline, span
from zoo.render.panels import Panel
from zoo.render.png import png_bytes
from zoo_cli.web.queries import DrawingQuery
from zoo_cli.web.results import View
from zoo_cli.web.uploads import Upload

PLAYED = 4  # Viewers. More would hide the picture.
LAYER_SPAN = 640  # The heatmap is smooth, so the browser can enlarge it.


def view_document(view: View) -> dict[str, Any]:
    screens = view.simulation.viewings if view.simulation else ()
    return {
        "task": view.task,
        "seconds": view.simulation.seconds if view.simulation else None,
        "viewers": view.simulation.viewers if view.simulation else None,
        "present": view.present,
        "note": absence(view.task, view.present),
        "heatmap": _layer_url(view.density),
        "scanpaths": [
            _path(viewer, viewing)
            for screen in screens
            for viewer, viewing in enumerate(screen[:PLAYED])
        ],
    }


def _path(viewer: int, viewing: Viewing) -> dict[str, Any]:
    arrays = {"points": viewing.points, "onsets": viewing.onsets, "durations": viewing.durations}
    lists = {key: None if each is None else each.round(1).tolist() for key, each in arrays.items()}
    return {"viewer": viewer, **lists}


def _layer_url(density: Density) -> str:
    scale, buffer = LAYER_SPAN / span(density.size), io.BytesIO()
    width, height = (max(1, round(side * scale)) for side in density.size)
    heat_layer(density.grid, (width, height)).save(buffer, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def drawing(upload: Upload, view: View, outlines: Sequence[Outline], query: DrawingQuery) -> bytes:
    """What the page shows, as a PNG of the picture's own size."""
    photo = load_rgb(upload.content)
    if query.show == "scanpaths" and view.simulation:
        drawn = [each for screen in view.simulation.viewings for each in screen[:PLAYED]]
        points, durations = [each.points for each in drawn], [each.durations for each in drawn]
        panel = Panel(view.task, photo, None, points, durations)
    else:
        panel = Panel(view.task, photo, view.density.grid)
    faded = Image.blend(photo, panel.picture(), query.opacity)
    return png_bytes(outline_overlay(faded, outlines))


def regions_csv(versions: dict[str, list[Region]]) -> str:
    """What `zoo regions` reads. Rows name their image only if the versions' boxes differ."""
    tables = {boxes_csv(regions) for regions in versions.values()}
    if len(tables) == 1:
        return tables.pop()
    rows = [
        (region.name, *box, image)
        for image, regions in versions.items()
        for region in regions
        for box in region.boxes
    ]
    return to_csv((*COLUMNS, "image"), rows)
