"""Running metrics over cases. Each image is encoded once for all of its tasks, states and rows."""

import dataclasses
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zoo.data.priors import Prior
from zoo.data.records import Case, Scanpath, by_image, inside
from zoo.evaluation.metrics import Metric
from zoo.evaluation.metrics import metrics_named as metrics_named
from zoo.evaluation.rows import FixedRow, ModelRow, Row, viewers
from zoo.evaluation.truth import Observed, OtherImages, Truth, Unavailable
from zoo.io.progress import track
from zoo.prediction.scene import Scene
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import Processes

SAMPLES = 10


class Value(NamedTuple):
    metric: str
    total: float
    weight: float
    skipped: str = ""


class Score(NamedTuple):
    """The sum of `weight` values of a metric on one case, or why there are none."""

    row: str
    metric: str
    image: str
    task: str
    total: float
    weight: float
    skipped: str = ""


@dataclass
class Scorer:
    metrics: dict[str, Metric]
    prior: Prior
    cases: Sequence[Case]
    baselines: bool = False
    protocol: str = "sound"
    seed: int = 0
    median_length: int = 10
    fixed_length: int | None = None
    tasks: Sequence[str] = ()  # Those from which `wrong_task` draws.
    wording: Callable[[Case], str] = lambda case: case.task
    other_images: OtherImages = field(init=False)

    def __post_init__(self) -> None:
        self.other_images = OtherImages(self.cases)

    def run(self, encoder: FeatureSource, processes: Processes) -> list[Score]:
        """Every process's scores, in an order that does not depend on how many there are."""
        images, scores = processes.share(by_image(self.cases)), []
        for cases in track(images, "scoring") if self.baselines else images:
            scene = encoder.scene(cases[0].stimulus)
            scores += [score for case in cases for score in self._case(case, scene)]
        return sorted(processes.gather(scores), key=lambda score: score.image)

    def mean(self, encoder: FeatureSource, processes: Processes) -> float | None:
        """The model's mean on the only metric, over the tasks that it can be asked about."""
        reader = encoder.branch.task_encoder
        self.cases = [case for case in self.cases if reader.accepts(case.task)]
        scores = self.run(encoder, processes)
        weight = sum(score.weight for score in scores)
        return sum(score.total for score in scores) / weight if weight else None

    def _case(self, case: Case, scene: Scene) -> Iterator[Score]:
        prior = self.prior.density(case.task, case.stimulus.size)
        truth = Truth(Observed(case), prior, self.other_images, self.protocol)
        seed = [self.seed, zlib.crc32(f"{case.stimulus.digest} {case.task}".encode())]
        rows: dict[str, Row] = {"model": ModelRow(scene, self.wording(case), self.fixed_length)}
        if self.baselines:
            rows["prior"] = FixedRow(prior, self.median_length)
        if self.baselines and (others := [task for task in self.tasks if task != case.task]):
            rows["wrong_task"] = ModelRow(scene, others[seed[1] % len(others)], self.fixed_length)
        paths = [path for path in case.scanpaths if len(path.points) > 1]
        for name, row in rows.items():
            calls = [*self._densities(row, paths, truth), *self._scanpaths(row, paths, truth, seed)]
            yield from _sums(name, case, calls)
        if self.baselines:
            yield from _sums("human", case, self._people(truth))

    def _wants(self, level: str) -> bool:
        return any(metric.on == level for metric in self.metrics.values())

    def _densities(self, row: Row, paths: Sequence[Scanpath], truth: Truth) -> Iterator[Value]:
        if self._wants("map"):
            yield from self._apply("map", row.density(), truth, 1)
        if self._wants("fixation") and paths:
            for density, points in row.conditional(paths):
                state = dataclasses.replace(truth, only=points)
                yield from self._apply("fixation", density, state, len(points))

    def _scanpaths(
        self, row: Row, paths: Sequence[Scanpath], truth: Truth, seed: list[int]
    ) -> Iterator[Value]:
        if not (self._wants("scanpath") and paths):
            return
        greedy, target = self.protocol == "paper", truth.case.target
        starts = [paths[i % len(paths)].points[0] for i in range(1 if greedy else SAMPLES)]
        predicted = [path[1:] for path in row.scanpaths(starts, None if greedy else seed)]
        if greedy and target and len(hits := np.flatnonzero(inside(predicted[0], target))):
            predicted = [predicted[0][: hits[0] + 1]]
        people = dataclasses.replace(truth, scanpaths=[path.points[1:] for path in paths])
        yield from self._apply("scanpath", predicted, people, 1)

    def _people(self, truth: Truth) -> Iterator[Value]:
        """Each viewer against the others. Over maps and scanpaths, a case still weighs 1 in all."""
        count = len({path.subject for path in truth.case.scanpaths if len(path.points) > 1})
        for viewer in viewers(truth.case):
            own = [path.points[1:] for path in viewer.own]
            others = [path.points[1:] for path in viewer.others]
            alone = dataclasses.replace(truth, only=np.concatenate(own), scanpaths=others)
            yield from self._apply("map", viewer.density, alone, 1 / count)
            yield from self._apply("fixation", viewer.density, alone, len(alone.points))
            yield from self._apply("scanpath", own, alone, 1 / count)

    def _apply(
        self, level: str, prediction: object, truth: Truth, weight: float
    ) -> Iterator[Value]:
        for name, metric in self.metrics.items():
            if metric.on == level:
                try:
                    value = float(metric.function(prediction, truth))
                    if not math.isfinite(value):
                        raise Unavailable("its value is not finite")
                except Unavailable as reason:
                    yield Value(name, 0, 0, str(reason))
                else:
                    yield Value(name, value * weight, weight)


def _sums(row: str, case: Case, values: Iterable[Value]) -> Iterator[Score]:
    by_metric = defaultdict(list)
    for value in values:
        by_metric[value.metric].append(value)
    for metric, own in by_metric.items():
        _, totals, weights, reasons = zip(*own, strict=True)
        yield Score(
            row, metric, case.stimulus.name, case.task, sum(totals), sum(weights), max(reasons)
        )
