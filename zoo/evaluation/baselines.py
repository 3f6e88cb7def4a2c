"""The rows that depend on the data alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from zoo.data import priors
from zoo.data.records import Case
from zoo.density import Density, blur
from zoo.evaluation.fixations import Fixations
from zoo.evaluation.rows import Outcome, Row, Scoring, fixed_outcome
from zoo.evaluation.truth import Truth
from zoo.evaluation.values import on_fixations, on_maps, on_scanpaths

SIDE = 64  # Of a viewer's grid: three cells to the blur's sigma.
MOST_PATHS = 100  # Held against all the others', so that the work grows as the viewers do.


class PriorRow:
    def outcomes(self, cases: Sequence[Case], scoring: Scoring) -> Iterator[Outcome]:
        for case in cases:
            prior = scoring.truth(case).prior
            yield fixed_outcome(scoring, case, prior, prior, timed=True)


class HumanRow:
    """Each viewer against the others, in the cases that have two or more."""

    def outcomes(self, cases: Sequence[Case], scoring: Scoring) -> Iterator[Outcome]:
        for case in cases:
            truth = scoring.truth(case)
            if len({path.subject for path in truth.people}) < 2:
                yield Outcome({})
                continue
            densities, fixations = _viewers(truth)
            step = -(-len(truth.people) // MOST_PATHS)
            yield Outcome(
                on_maps(scoring.on["map"], densities, fixations)
                | on_fixations(scoring.on["fixation"], fixations)
                | on_scanpaths(scoring.on["scanpath"], truth.people[::step], truth, by_people=True)
            )


BASELINES: dict[str, Row] = {"prior": PriorRow(), "human": HumanRow()}


def _viewers(truth: Truth) -> tuple[list[Density], Fixations]:
    """For each viewer the others' density, made as the prior is, and the fixations under those."""
    trials = defaultdict(list)
    for path in truth.people:
        trials[path.subject].append(path.points[1:])
    truths = [replace(truth, only=np.concatenate(own), viewer=name) for name, own in trials.items()]
    size = truth.case.stimulus.size
    own = np.stack([blur(each.points, size, (SIDE, SIDE), priors.SIGMA) for each in truths])
    densities = [Density(grid, size) for grid in priors.smoothed((own.sum(0) - own).clip(min=0))]
    weights = torch.from_numpy(np.stack([density.grid for density in densities])).float()
    state = np.repeat(np.arange(len(truths)), [len(each.points) for each in truths])
    return densities, Fixations(weights, state, truths)
