"""The outcomes of a model that is asked about each history, on several images at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import torch

from zoo.batch import send
from zoo.data.records import Case, Scanpath
from zoo.density import Density
from zoo.evaluation.fixations import Fixations
from zoo.evaluation.rows import SAMPLES, Outcome, Scoring, under
from zoo.evaluation.truth import ScoredData, Truth
from zoo.evaluation.values import Values, on_fixations, on_maps
from zoo.prediction.rules import UNKNOWN_LIMIT, Rules
from zoo.prediction.sampler import Askable, Sampled, sample
from zoo.prediction.scenes import FLOOR, Question

STATES_IN_MEMORY = 256


@dataclass(frozen=True, eq=False)
class Asked:
    """A case, the prompt that it is given, and which of a scene's images it is on."""

    case: Case
    prompt: str
    image: int = 0


@dataclass(frozen=True)
class Trial:
    asked: Asked
    path: Scanpath
    truth: Truth  # Of this scanpath's fixations.


@dataclass(frozen=True)
class Sequential:
    scoring: Scoring
    usual: Rules
    faithful: Rules  # For the heatmap. Where they are the usual ones, one pass gives both.
    greedy: Rules  # For the `paper` protocol's one scanpath.

    def outcomes(self, scene: Askable, cases: Sequence[Asked]) -> Iterator[Outcome]:
        scoring = self.scoring
        conditional = self._conditional(scene, cases) if scoring.on["fixation"] else {}
        heat = self._sample(scene, cases, SAMPLES, self.faithful) if scoring.wants("map") else None
        limit = self.greedy.limit if self.greedy.stop else None
        for asked, paths in zip(cases, self._scanpaths(scene, cases, heat), strict=True):
            truth, values, heatmap = scoring.truth(asked.case), conditional.get(asked, {}), None
            if heat:
                weights = heat.heatmap(asked.prompt, asked.image).cpu().numpy()
                heatmap = Density(weights, asked.case.stimulus.size)
                values |= on_maps(scoring.on["map"], [heatmap], under(heatmap, truth))
            values |= scoring.scanpath_values(paths, replace(truth, limit=limit))
            yield Outcome(values, heatmap, paths)

    def _scanpaths(
        self, scene: Askable, cases: Sequence[Asked], sampled: Sampled | None
    ) -> list[list[Scanpath]]:
        """Each case's. `sampled` has those of the heatmap, if it was made."""
        if not self.scoring.wants("scanpath"):
            return [[] for _ in cases]
        paper = self.scoring.data.protocol == "paper"
        count, rules = (1, self.greedy) if paper else (SAMPLES, self.usual)
        if sampled is None or rules != self.faithful:
            sampled = self._sample(scene, cases, count, rules)
        paths = [Scanpath("", each.points, durations=each.durations) for each in sampled.viewings]
        return [paths[first : first + count] for first in range(0, len(paths), count)]

    def _sample(self, scene: Askable, cases: Sequence[Asked], count: int, rules: Rules) -> Sampled:
        starts = [
            Question(asked.prompt, start[None], asked.image)
            for asked in cases
            for start in self.scoring.starts(asked.case)[:count]
        ]
        seeds = [[*self.scoring.seeds(asked.case), n] for asked in cases for n in range(count)]
        return sample(scene, starts, seeds, rules)

    def _conditional(
        self, scene: Askable, cases: Sequence[Asked]
    ) -> dict[Asked, dict[str, Values]]:
        """The metrics on fixations, given the true histories."""
        pieces: dict[Asked, dict[str, list[Values]]] = defaultdict(lambda: defaultdict(list))
        for trials in _batches(self._trials(cases)):
            ends = np.cumsum([len(trial.truth.points) for trial in trials])
            found = on_fixations(self.scoring.on["fixation"], self._fixations(scene, trials))
            for name, values in found.items():
                for trial, numbers in zip(trials, np.split(values.numbers, ends[:-1]), strict=True):
                    pieces[trial.asked][name].append(Values(numbers, values.skipped))
        return {
            asked: {name: Values.joined(values) for name, values in own.items()}
            for asked, own in pieces.items()
        }

    def _trials(self, cases: Sequence[Asked]) -> Iterator[Trial]:
        for asked in cases:
            truth = self.scoring.data.truth(asked.case)
            for path in truth.people:
                yield Trial(asked, path, replace(truth, only=path.points[1:]))

    def _fixations(self, scene: Askable, trials: Sequence[Trial]) -> Fixations:
        """A state predicts where the next fixation is, and how long its own latest one lasts."""
        timed = bool(self.usual.timings) and self.scoring.data.log_normal is not None
        questions: list[Question] = []
        states: list[int] = []
        for trial in trials:
            asked, points = trial.asked, trial.path.points
            states += range(len(questions), len(questions) + len(points) - 1)
            counts = range(1, len(points) + 1 if timed else len(points))
            questions += [Question(asked.prompt, points[:n], asked.image) for n in counts]
        answers, state = scene.ask(questions), np.array(states)
        weights = answers.log_weights.flatten(1).softmax(1).clamp_(min=FLOOR)
        weights = _fitted(weights.view_as(answers.logits), trials[0].asked.case.stimulus.size)
        durations = None
        if timed:
            predicted = answers.named["duration"][send(torch.from_numpy(state + 1), weights.device)]
            durations = self.scoring.durations([trial.path for trial in trials], predicted)
        return Fixations(weights, state, [trial.truth for trial in trials], durations)


def as_long_as(data: ScoredData, rules: Rules) -> Rules:
    """Each path's number of fixations is drawn from the data's, or if greedy, is their median."""
    if not data.lengths:
        return replace(rules, limit=min(rules.limit, UNKNOWN_LIMIT))
    if rules.greedy:
        return replace(rules, limit=min(rules.limit, data.median_length))
    return replace(rules, limit=min(rules.limit, max(data.lengths)), lengths=data.lengths)


def _batches(trials: Iterator[Trial]) -> Iterator[list[Trial]]:
    """Whole trials on images of one size, with about `STATES_IN_MEMORY` fixations in all."""
    for _, alike in groupby(trials, lambda trial: trial.asked.case.stimulus.size):
        batch, states = [], 0
        for trial in alike:
            batch.append(trial)
            states += len(trial.path.points)
            if states >= STATES_IN_MEMORY:
                yield batch
                batch, states = [], 0
        if batch:
            yield batch


def _fitted(weights: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """Grids that are finer than a tiny image, as `Density` holds them."""
    if weights.shape[1] <= size[1] and weights.shape[2] <= size[0]:
        return weights
    grids = [Density(each, size).grid for each in weights.cpu().numpy()]
    return torch.from_numpy(np.stack(grids)).float().to(weights.device)
