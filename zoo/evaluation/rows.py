"""What the rows of the table share, and the row of a map that no history changes."""

import functools
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import torch

from zoo.data.records import Case, Scanpath
from zoo.density import Density
from zoo.evaluation.fixations import Durations, Fixations
from zoo.evaluation.metrics import LEVELS
from zoo.evaluation.truth import ScoredData, Truth, durations_of
from zoo.evaluation.values import Metrics, Values, on_fixations, on_maps, on_scanpaths

SAMPLES = 10


@dataclass(frozen=True)
class Outcome:
    """What one row predicted in one case, and its values on each metric."""

    values: dict[str, Values]
    map: Density | None = None
    scanpaths: Sequence[Scanpath] = ()  # Of a model that follows the history.
    wrong_task: "Outcome | None" = None


@dataclass
class Scoring:
    """One evaluation's data, metrics and seed."""

    data: ScoredData
    metrics: Metrics
    seed: int = 0
    shown: bool = False  # Maps and scanpaths are wanted for pictures, whatever the metrics.
    on: dict[str, Metrics] = field(init=False)  # The metrics of each level.

    def __post_init__(self) -> None:
        self.on = {lv: {n: m for n, m in self.metrics.items() if m.on == lv} for lv in LEVELS}
        # The rows take each case in turn, and share what its truth has computed.
        self.truth = functools.lru_cache(maxsize=1)(self.data.truth)

    def wants(self, level: str) -> bool:
        return self.shown or bool(self.on[level])

    def seeds(self, case: Case) -> list[int]:
        """The same whichever other cases are scored."""
        return [self.seed, zlib.crc32(f"{case.stimulus.digest} {case.task}".encode())]

    def starts(self, case: Case) -> list[np.ndarray]:
        """Where each of the sampled scanpaths starts: where a trial did, or else at the centre."""
        starts = [path.points[0] for path in case.scanpaths] or [np.divide(case.stimulus.size, 2)]
        return [starts[index % len(starts)] for index in range(SAMPLES)]

    def scanpath_values(self, paths: Sequence[Scanpath], truth: Truth) -> dict[str, Values]:
        if not (paths and truth.people):
            return {}
        if truth.protocol == "paper" and truth.case.target:
            paths = [_until_found(path, truth.case) for path in paths]
        return on_scanpaths(self.on["scanpath"], paths, truth)

    def durations(self, paths: Sequence[Scanpath], predicted: torch.Tensor) -> Durations | None:
        if (baseline := self.usual_durations()) is None:
            return None
        return Durations(durations_of(paths), predicted, baseline.to(predicted.device))

    def usual_durations(self) -> torch.Tensor | None:
        """The data's one log-normal, as a distribution of `zoo.model.durations`."""
        if self.data.log_normal is None:
            return None
        mean, spread = self.data.log_normal
        return torch.tensor([[0, mean, math.log(spread)]])


class Row(Protocol):
    def outcomes(self, cases: Sequence[Case], scoring: Scoring) -> Iterator[Outcome]:
        """One for each of `cases`, in which those of one image stand together."""
        ...


def under(density: Density, truth: Truth) -> Fixations:
    """All of a case's fixations under one density."""
    state = np.zeros(len(truth.observed.points), np.int64)
    return Fixations(torch.from_numpy(density.grid)[None], state, [truth])


def fixed_outcome(
    scoring: Scoring, case: Case, saliency: Density, density: Density | None, timed: bool = False
) -> Outcome:
    """`saliency` is scored as a map, and `density`, if there is one, as that of every fixation.

    Scanpaths are independent draws. If `timed`, so are durations, from the data's log-normal.
    """
    truth, values, paths = scoring.truth(case), {}, []
    fixations = under(saliency, truth)
    if density is not None and truth.people:
        conditional = fixations if density is saliency else under(density, truth)
        if timed and (usual := scoring.usual_durations()) is not None:
            conditional = replace(conditional, durations=scoring.durations(truth.people, usual))
        fixations = conditional if density is saliency else fixations
        paths = _drawn(scoring, case, density, timed) if scoring.on["scanpath"] else []
        values = on_fixations(scoring.on["fixation"], conditional)
    values |= on_maps(scoring.on["map"], [saliency], fixations)
    return Outcome(values | scoring.scanpath_values(paths, truth), saliency)


def _drawn(scoring: Scoring, case: Case, density: Density, timed: bool) -> list[Scanpath]:
    """Each is as long as a scanpath drawn from all of the data's."""
    rng, data = np.random.default_rng(scoring.seeds(case)), scoring.data
    lengths, counts = np.array(list(data.lengths.items())).T
    ends = rng.choice(lengths, SAMPLES, p=counts / counts.sum()).cumsum()
    drawn = np.split(density.sample(rng.random((ends[-1], 2))), ends[:-1])
    paths = [np.vstack(pair) for pair in zip(scoring.starts(case), drawn, strict=True)]
    if not timed or data.log_normal is None:
        return [Scanpath("", path) for path in paths]
    return [Scanpath("", p, durations=rng.lognormal(*data.log_normal, len(p))) for p in paths]


def _until_found(path: Scanpath, case: Case) -> Scanpath:
    hits = np.flatnonzero(case.on_target(path.points[1:]))
    kept = slice(hits[0] + 2 if len(hits) else None)
    durations = None if path.durations is None else path.durations[kept]
    return Scanpath(path.subject, path.points[kept], durations=durations)
