"""What `zoo regions` does: each image's regions, beside the first image's and real viewers'."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from zoo.data.images import load_rgb
from zoo.data.records import Case, Dataset
from zoo.data.sources import open_dataset
from zoo.errors import ZooError
from zoo.io.files import slug, write_bytes, write_text
from zoo.io.progress import track
from zoo.prediction.conditions import Start
from zoo.prediction.folders import check_free, distinct, find_images
from zoo.prediction.measures import measure
from zoo.prediction.pages import Page, Viewport
from zoo.prediction.people import find_case, measure_people
from zoo.prediction.predictor import REGION_VIEWERS, Predictor
from zoo.prediction.region_tables import panel, stacked, table_csv
from zoo.prediction.regions import regions_of
from zoo.prediction.rules import check_seconds
from zoo.prediction.sidecar import provenance
from zoo.prediction.viewing import viewing_branch, viewing_rules
from zoo.render.style import Style

MODEL, PEOPLE = "model", "people"
TABLE = "attention.csv"
log = logging.getLogger("zoo")


@dataclass(frozen=True)
class RegionRequest:
    regions: Sequence[Path]  # One for all the images, or one for each.
    seconds: float | None = None
    task: str | None = None
    branch: str | None = None
    samples: int = REGION_VIEWERS
    seed: int = 0
    data: str | None = None  # Real viewers.
    dataset: str | None = None  # The model's setting.
    start: Start = None
    viewport: Viewport = None
    any_task: bool = False
    overwrite: bool = False
    style: Style = field(default_factory=Style)


@dataclass(frozen=True)
class RegionReport:
    facts: dict[str, Any]
    images: list[dict[str, Any]]
    table: pd.DataFrame  # As `stacked`.
    csv: Path


def report_regions(
    model: Predictor, inputs: Sequence[Path], out: Path, request: RegionRequest
) -> RegionReport:
    """All images get the same simulated viewers, so two that are alike show no change."""
    branch = request.branch or viewing_branch(model.checkpoint)
    asked = model.conditions(request.task, branch, request.dataset, request.start, request.any_task)
    data = None if request.data is None else open_dataset(request.data, branch)
    rules = viewing_rules(model.checkpoint, asked, request.seconds)
    if data and data.seconds and rules.seconds:
        seconds = request.seconds or min(rules.seconds, data.seconds)
        check_seconds(seconds, data.seconds, f"{data.name} has")
        rules = viewing_rules(model.checkpoint, asked, seconds)
    images = find_images(inputs, out)[0]
    sources = _one_each(request.regions, images)
    stems = distinct(slug(image.stem) for image in images)
    pictures = [out / f"{stem}.regions{request.style.suffix}" for stem in stems]
    check_free([*pictures, out / TABLE], [*images, *sources], request.overwrite)
    cases = [
        _checked(model, *pair, data, asked.task, request)
        for pair in zip(images, sources, strict=True)
    ]
    if data and not any(cases):
        raise ZooError(f"{data.name} has scanpaths on none of these images, at their sizes.")

    tables, entries = dict[tuple[str, str], pd.DataFrame](), []
    for index, image in enumerate(track(images, "simulating")):
        page, regions = Page.of(image, request.viewport), regions_of(sources[index], image)
        [simulation] = model.runner.simulations([page], asked, rules, request.samples, request.seed)
        tables[str(image), MODEL] = table = measure(simulation, regions)
        entry = {
            "image": str(image),
            "picture": str(pictures[index]),
            "present": simulation.present,
        }
        entry["fixations"] = len(simulation.counted()) / request.samples
        if data and (case := cases[index]):
            tables[str(image), PEOPLE] = measure_people(case, data.seconds, rules.seconds, regions)
            entry[PEOPLE] = len(case.scanpaths)
        drawn = request.style.encode(panel(load_rgb(image), simulation, regions, table))
        write_bytes(pictures[index], drawn, durable=False)
        entries.append(entry)
    write_text(out / TABLE, table_csv(tables))
    facts = {"seconds": rules.seconds, "samples": request.samples, "seed": request.seed}
    return RegionReport(provenance(model, asked) | facts, entries, stacked(tables), out / TABLE)


def _one_each(sources: Sequence[Path], images: Sequence[Path]) -> list[Path]:
    if len(sources) not in (1, len(images)):
        raise ZooError(f"Give --regions once, or once for each of the {len(images)} images.")
    return list(sources) if len(sources) > 1 else [sources[0]] * len(images)


def _checked(
    model: Predictor,
    image: Path,
    source: Path,
    data: Dataset | None,
    task: str,
    request: RegionRequest,
) -> Case | None:
    """The image's real viewers, if any. Its mistakes show here, before anything is written."""
    page = Page.of(image, request.viewport)
    regions_of(source, image)
    if data is None:
        return None
    if len(page.screens) > 1:
        raise ZooError("Real viewers cannot be cut into screens. Leave out --data or --viewport.")
    case = find_case(data, image, page.whole, task)
    if case is None:
        log.warning("%s has no scanpaths on %s.", data.name, image)
    elif model.checkpoint.saw(case.stimulus):
        log.warning("The model learned from %s, so agreeing with its viewers is no test.", image)
    return case
