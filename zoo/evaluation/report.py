"""One self-contained HTML page for an evaluation."""

import base64
import io
from pathlib import Path

from PIL import Image

from zoo.data.images import load_rgb
from zoo.data.records import Case
from zoo.evaluation.rows import ModelRow
from zoo.evaluation.scorer import Scorer
from zoo.evaluation.scores import Evaluation, show
from zoo.io.files import write_text
from zoo.registry import catalog
from zoo.render.drawing import heat_overlay, scanpath_overlay, shrunk
from zoo.render.pages import render
from zoo.runtime.features import FeatureSource

EXAMPLES = 4
SIDE = 480


def write_report(path: Path, result: Evaluation, scorer: Scorer, encoder: FeatureSource) -> None:
    summary = result.summary()
    scored = list(summary.get("model", {}))
    favourite = "cig" if encoder.branch.fusion.memory else "cc"
    metric = favourite if favourite in scored or not scored else scored[0]
    own = result.scores.query("row == 'model' and metric == @metric and weight > 0")
    lower = bool(scored) and scorer.metrics[metric].lower_is_better
    ranked = own.assign(value=own.total / own.weight).sort_values("value", ascending=lower)
    cases = {(case.stimulus.name, case.task): case for case in scorer.cases}
    galleries = {
        title: [
            (line, _pictures(cases[line.image, line.task], scorer, encoder))
            for line in lines.drop_duplicates("image").head(EXAMPLES).itertuples()
        ]
        for title, lines in (("Best", ranked), ("Worst", ranked[::-1]))
    }
    page = render(
        "report.html.jinja",
        result=result,
        summary=summary,
        tasks=result.by_task(),
        metric=metric,
        galleries=galleries,
        meanings={name: catalog().get("metric", name).summary for name in scored},
        show=show,
    )
    write_text(path, page)


def _pictures(case: Case, scorer: Scorer, encoder: FeatureSource) -> dict[str, str]:
    photo, size = shrunk(load_rgb(case.stimulus.path, (SIDE, SIDE)), SIDE), case.stimulus.size
    row = ModelRow(encoder.scene(case.stimulus), scorer.wording(case), scorer.fixed_length)
    follows = bool(case.scanpaths and encoder.branch.fusion.memory)
    pictures = {
        "People": heat_overlay(photo, case.truth_map()),
        "Model, first fixation" if follows else "Model": heat_overlay(photo, row.density().grid),
    }
    if follows:
        people = [path.points for path in case.scanpaths[:2]]
        sampled = row.scanpaths([points[0] for points in people], [scorer.seed])
        pictures["People's scanpaths"] = scanpath_overlay(photo, people, size)
        pictures["Sampled scanpaths"] = scanpath_overlay(photo, sampled, size)
    return {title: _embedded(picture) for title, picture in pictures.items()}


def _embedded(picture: Image.Image) -> str:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
