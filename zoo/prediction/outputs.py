"""The files of one image under one task."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from zoo.density import Density
from zoo.errors import printable
from zoo.io.csv_text import frame_to_csv
from zoo.io.files import write_bytes
from zoo.prediction.results import Simulation, caption
from zoo.render.panels import Panel
from zoo.render.style import Style

MOST_DRAWN = 5
DECIMALS = {"x": 2, "y": 2, "onset": 1, "duration": 1}


def suffixes(style: Style, with_paths: bool) -> dict[str, str]:
    maps = {"overlay": style.suffix, "density": ".npy", "sidecar": ".json"}
    paths = {"scanpaths": ".scanpaths.csv", "scanpath_picture": f".scanpaths{style.suffix}"}
    return maps | paths if with_paths else maps


@dataclass(frozen=True)
class Outcome:
    task: str
    density: Density
    present: float | None
    paths: Simulation | None
    sidecar: Mapping[str, object]

    def write(
        self, image: Path, photo: Image.Image, files: Mapping[str, Path], style: Style
    ) -> None:
        content, title = io.BytesIO(), caption(self.task, self.present)
        np.save(content, self.density.pixels())
        contents: dict[str, bytes | memoryview] = {
            "density": content.getbuffer(),
            "sidecar": json.dumps(self.sidecar, indent=1).encode(),
            "overlay": style.encode(Panel(title, photo, self.density.grid)),
        }
        if self.paths:
            contents["scanpath_picture"] = style.encode(_paths_panel(title, photo, self.paths))
            contents["scanpaths"] = scanpaths_csv(self.paths, image.name).encode()
        for kind, data in contents.items():
            write_bytes(files[kind], data, durable=False)


def _paths_panel(title: str, photo: Image.Image, simulation: Simulation) -> Panel:
    drawn = [each for screen in simulation.viewings for each in screen[:MOST_DRAWN]]
    points, durations = [each.points for each in drawn], [each.durations for each in drawn]
    return Panel(title, photo, None, points, durations, screens=len(simulation.screens))


def scanpaths_csv(simulation: Simulation, image: str) -> str:
    """The columns of the zoo's own `fixations.csv`, with each simulated viewer as a subject."""
    table = simulation.table().dropna(axis="columns", how="all").round(DECIMALS)
    table.insert(0, "image", printable(image))
    table.insert(2, "task", simulation.conditions.task)
    return frame_to_csv(table)
