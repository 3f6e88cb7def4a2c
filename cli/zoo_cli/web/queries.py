"""The bodies of the API's requests. Their fields mean what the commands' options do."""

from collections import defaultdict
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from zoo.config.record import Record
from zoo.data.images import Size
from zoo.prediction.regions import Rectangle, Region, named_regions

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


class ModelQuery(Record):
    model: str
    download: bool = False  # Allows it to download what it needs, from now on.


class Asked(Record):
    model: str | None = None
    branch: str | None = None
    task: str | None = None
    any_task: bool = False
    seconds: float | None = None
    viewport: str | None = None


class Box(Record):
    name: Name
    x: float
    y: float
    width: float
    height: float


class Version(Record):
    picture: str
    name: Name = "picture"
    regions: tuple[Box, ...] = ()

    def named_regions(self, size: Size) -> list[Region]:
        """Boxes of one name make one region, as a table's rows do."""
        boxes = defaultdict[str, list[Rectangle]](list)
        for box in self.regions:
            boxes[box.name].append((box.x, box.y, box.width, box.height))
        return named_regions(boxes, size)


class ViewQuery(Asked):
    picture: str
    hurry: bool = False


class RegionsQuery(Asked):
    versions: Annotated[tuple[Version, ...], Field(min_length=1, max_length=2)]


class DrawingQuery(Asked):
    version: Version
    show: Literal["heatmap", "scanpaths"] = "heatmap"
    opacity: Annotated[float, Field(ge=0, le=1)] = 1
