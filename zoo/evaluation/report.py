"""People beside the models: in one self-contained HTML page, or in a figure for a paper."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from zoo.data.images import load_rgb
from zoo.data.records import Case
from zoo.evaluation.metrics import selection_metric
from zoo.evaluation.result import FIRST_ROW, Evaluation
from zoo.evaluation.rows import Row, Scoring
from zoo.io.files import write_text
from zoo.registry import catalog
from zoo.render.drawing import heat_overlay, scanpath_overlay, shrunk
from zoo.render.pages import render
from zoo.render.panels import Panel

EXAMPLES = 4
PATHS = 2
SIDE, PRINT_SIDE = 480, 800


@dataclass(frozen=True)
class Example:
    case: Case
    value: float


@dataclass(frozen=True)
class Looks:
    """Where people or a model looked in one case."""

    title: str
    map: np.ndarray
    paths: Sequence[np.ndarray]


def write_report(path: Path, result: Evaluation, rows: Mapping[str, Row], scoring: Scoring) -> None:
    metric, ranked = _ranked(result, scoring)
    galleries = {"Best": ranked[:EXAMPLES], "Worst": ranked[EXAMPLES:][::-1][:EXAMPLES]}
    page = render(
        "report.html.jinja",
        result=result,
        metric=metric,
        galleries={
            title: [(e, _pictures(e.case, _looks(e.case, result, rows, scoring))) for e in examples]
            for title, examples in galleries.items()
            if examples
        },
        meanings={name: catalog().get("metric", name).summary for name in result.measured()},
    )
    write_text(path, page)


def write_figure(path: Path, result: Evaluation, rows: Mapping[str, Row], scoring: Scoring) -> None:
    """The images are evenly spaced from the first model's best to its worst: none is picked."""
    from zoo.render.figures import save_panels

    cases = [example.case for example in _ranked(result, scoring)[1]] or list(result.cases)
    middles = (np.arange(EXAMPLES) + 0.5) * len(cases) / EXAMPLES
    several_tasks = len({case.task for case in result.cases}) > 1
    panels = []
    for case in [cases[index] for index in np.unique(middles.astype(int))]:
        photo = _photo(case, PRINT_SIDE)
        title = f"{case.stimulus.name}: {case.task}" if several_tasks else case.stimulus.name
        looks = _looks(case, result, rows, scoring)
        panels.append([Panel(title, photo), *(Panel(one.title, photo, one.map) for one in looks)])
    save_panels(path, panels)


def _ranked(result: Evaluation, scoring: Scoring) -> tuple[str | None, list[Example]]:
    """One case of each image, from the first model's best, by the metric that selects models."""
    measured = list(result.summary().get(FIRST_ROW, {}))
    usual = [selection_metric(data) for data in ("scanpaths", "maps")]
    metric = next((name for name in [*usual, *measured] if name in measured), None)
    if metric is None:
        return None, []
    scores = result.scores
    own = scores[(scores.row == FIRST_ROW) & (scores.metric == metric) & (scores.weight > 0)]
    own = own.assign(value=own.total / own.weight)
    ranked = own.sort_values("value", ascending=scoring.metrics[metric].lower_is_better)
    cases = {(case.stimulus.name, case.task): case for case in result.cases}
    lines = ranked.drop_duplicates("image")
    return metric, [
        Example(cases[image, task], value)
        for image, task, value in zip(lines.image, lines.task, lines.value, strict=True)
    ]


def _looks(
    case: Case, result: Evaluation, rows: Mapping[str, Row], scoring: Scoring
) -> list[Looks]:
    """People's first. Only a model that follows the history has scanpaths worth showing."""
    shown = replace(scoring, metrics={}, shown=True)
    looks = [Looks("People", case.truth_map(), [path.points for path in case.scanpaths])]
    for name, row in rows.items():
        [outcome] = row.outcomes([case], shown)
        assert outcome.map is not None
        paths = [path.points for path in outcome.scanpaths]
        looks.append(Looks(result.label(name), outcome.map.grid, paths))
    return looks


def _photo(case: Case, side: int) -> Image.Image:
    return shrunk(load_rgb(case.stimulus.path, (side, side)), side)


def _pictures(case: Case, looks: Sequence[Looks]) -> list[tuple[str, str]]:
    photo, size = _photo(case, SIDE), case.stimulus.size
    pictures = [(one.title, heat_overlay(photo, one.map)) for one in looks]
    if any(one.paths for one in looks[1:]):
        pictures += [
            (f"{one.title}: scanpaths", scanpath_overlay(photo, one.paths[:PATHS], size))
            for one in looks
            if one.paths
        ]
    return [(title, _embedded(picture)) for title, picture in pictures]


def _embedded(picture: Image.Image) -> str:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
