"""The row of maps that come from outside the zoo's models: from files, or from a function."""

import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from zoo.config.decoding import MAX_FIXATIONS
from zoo.data.images import load_rgb
from zoo.data.priors import Prior
from zoo.data.records import MAP_SIDE, Case
from zoo.density import Density
from zoo.errors import ZooError, listing
from zoo.evaluation.calibration import GROUPS, Calibration
from zoo.evaluation.rows import Outcome, Scoring, fixed_outcome
from zoo.evaluation.sequential import Asked, Sequential, as_long_as
from zoo.prediction.rules import Rules
from zoo.prediction.scenes import Answers, Question
from zoo.runtime.loading import ahead

STATES_TO_FIT = 6  # Of each image, for a function that takes the history.
Maps = Callable[[np.ndarray], np.ndarray]  # From a history [n, 2] to a map, in one case.


class MapSource(Protocol):
    name: str
    sequential: bool  # Whether its maps depend on the history.

    def has(self, case: Case) -> bool: ...

    def open(self, case: Case) -> Maps:
        """Any thread may run this ahead."""
        ...


class Function:
    """A registered `function(image, task)`, or `function(image, task, history)`."""

    def __init__(self, name: str, function: Callable[..., object]) -> None:
        self.name, self.function = name, function
        self.sequential = "history" in inspect.signature(function).parameters
        self._one_at_a_time = threading.Lock()

    def has(self, case: Case) -> bool:
        return True

    def open(self, case: Case) -> Maps:
        image = load_rgb(case.stimulus.path)

        def maps(history: np.ndarray) -> np.ndarray:
            more = {"history": history.copy()} if self.sequential else {}
            with self._one_at_a_time:
                found = self.function(image.copy(), case.task, **more)
            return checked(found, f"The map that {self.name} gave for {case.stimulus.name}")

        return maps


def checked(found: object, subject: str) -> np.ndarray:
    """`found` as [h, w] finite numbers. `subject` begins the sentence of an error."""
    values = np.asarray(found)
    values = values.squeeze() if values.ndim > 2 else values
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise ZooError(
            f"{subject} must be [height, width] numbers, not {values.dtype} {list(values.shape)}."
        )
    if not np.isfinite(values).all():
        raise ZooError(f"{subject} has values that are not finite (NaN or infinity).")
    return values.astype(np.float64)


def as_density(values: np.ndarray, size: tuple[int, int]) -> tuple[Density, bool]:
    """The map, raised to 0 if it goes below that, and whether it came as a density or its log."""
    if values.max() < 0 and np.isclose(np.exp(values).sum(), 1, atol=1e-3):
        values = np.exp(values.clip(min=-80))
    given = bool(values.min() > 0 and np.isclose(values.sum(), 1, atol=1e-3))
    if not np.ptp(values):
        return Density(np.ones((1, 1)), size), given
    raised = values - min(values.min(), 0)
    return Density(raised / raised.max(), size), given


class MapRow:
    """Maps that are not densities are calibrated on the prior's images, or else on each other."""

    def __init__(self, source: MapSource, prior: Prior, scored: Sequence[Case]) -> None:
        known = [case for case in prior.cases if source.has(case)]
        if len({case.stimulus.name for case in known}) < GROUPS:
            known = list(dict.fromkeys([*known, *scored]))
        self.source, self.calibration = source, Calibration(known, prior, self._examples)
        self._calibrated, self._constant = False, list[str]()

    def outcomes(self, cases: Sequence[Case], scoring: Scoring) -> Iterator[Outcome]:
        sampled, greedy = (as_long_as(scoring.data, Rules(MAX_FIXATIONS, g)) for g in (False, True))
        sequential = Sequential(scoring, sampled, sampled, greedy)
        for case, maps in zip(cases, ahead(self.source.open, cases), strict=True):
            prior = scoring.truth(case).prior
            if self.source.sequential:
                scene = _FunctionScene(self, case, maps, prior)
                yield from sequential.outcomes(scene, [Asked(case, case.task)])
                continue
            saliency, given = as_density(maps(scoring.starts(case)[0][None]), case.stimulus.size)
            if not saliency.std:
                self._constant.append(case.stimulus.name)
            density = saliency if given else None
            if not given and case.scanpaths and (scoring.on["fixation"] or scoring.on["scanpath"]):
                density = self.calibrated(case, saliency, prior)
            yield fixed_outcome(scoring, case, saliency, density)

    def calibrated(self, case: Case, saliency: Density, prior: Density) -> Density | None:
        """None where there is no other image to fit on."""
        self._calibrated = True
        enough = len(self.calibration.images) > 1
        return self.calibration.density(case, saliency, prior) if enough else None

    def notes(self) -> Iterator[str]:
        """What was met while scoring."""
        name, images = self.source.name, len(self.calibration.images)
        if constant := sorted(set(self._constant)):
            which = f"{len(constant)} images ({listing(constant, 3)})"
            yield f"{name} has a constant map for {which}: as a map, that scores chance."
        if self._calibrated and images > 1:
            yield (
                f"{name} gives maps that are not densities. For the metrics on fixations and "
                f"scanpaths each was made one, with the prior, by a fit to other images ({images} "
                "in all)."
            )
        elif self._calibrated:
            yield f"{name} gives maps that are not densities, and one image is too few to fit one."

    def _examples(self, case: Case) -> Iterator[tuple[Density, np.ndarray]]:
        maps, size = self.source.open(case), case.stimulus.size
        paths = [path.points for path in case.scanpaths if len(path.points) > 1]
        if not self.source.sequential:
            yield as_density(maps(paths[0][:1]), size)[0], case.fixations()
            return
        states = [(points, count) for points in paths for count in range(1, len(points))]
        for index in np.random.default_rng(0).permutation(len(states))[:STATES_TO_FIT]:
            points, count = states[index]
            yield as_density(maps(points[:count]), size)[0], points[count : count + 1]


@dataclass(frozen=True)
class _FunctionScene:
    """A function's answers about one case, on a grid of at most `MAP_SIDE` cells a side."""

    row: MapRow
    case: Case
    maps: Maps
    prior: Density

    @property
    def sizes(self) -> list[tuple[int, int]]:
        return [self.case.stimulus.size]

    @property
    def input_size(self) -> tuple[int, int]:
        width, height = self.case.stimulus.size
        return min(width, MAP_SIDE), min(height, MAP_SIDE)

    def ask(self, questions: Sequence[Question]) -> Answers:
        grids = [self._density(each.history).resized(self.input_size[::-1]) for each in questions]
        logs = torch.from_numpy(np.stack(grids)).log().float()
        return Answers(logs, logs)

    def _density(self, history: np.ndarray) -> Density:
        saliency, given = as_density(self.maps(history), self.case.stimulus.size)
        if given or not self.case.scanpaths:
            return saliency
        if density := self.row.calibrated(self.case, saliency, self.prior):
            return density
        raise ZooError(f"{self.row.source.name} must give densities to be scored on one image.")
