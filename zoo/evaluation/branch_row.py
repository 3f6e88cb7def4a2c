"""The row of one branch of a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from zoo.checkpoints.records import Training
from zoo.config.decoding import MAX_FIXATIONS
from zoo.data.records import Case, by_image
from zoo.density import Density
from zoo.evaluation.rows import Outcome, Scoring, fixed_outcome
from zoo.evaluation.sequential import Asked, Sequential, as_long_as
from zoo.evaluation.truth import ScoredData
from zoo.prediction.rules import Rules
from zoo.prediction.scenes import Question, Scene, scenes
from zoo.runtime.features import FeatureSource


@dataclass(frozen=True)
class BranchRow:
    """Each image is encoded once, for all of its tasks and states."""

    source: FeatureSource
    training: Training | None = None
    setting: str | None = None  # One of the branch's datasets, or None for the neutral setting.
    wording: Callable[[Case], str] = lambda case: case.task
    tasks: Sequence[str] = ()  # Those from which a wrong one is drawn, if that is scored too.

    def outcomes(self, cases: Sequence[Case], scoring: Scoring) -> Iterator[Outcome]:
        images = by_image(cases)
        waiting = iter(images)
        rules = partial(self._rules, scoring.data)
        sequential = Sequential(scoring, rules(), rules(mode="faithful"), rules(greedy=True))
        for scene in scenes(self.source, [image[0].stimulus for image in images], self.setting):
            asked = [
                Asked(case, self.wording(case), index)
                for index, image in enumerate(islice(waiting, len(scene.sizes)))
                for case in image
            ]
            own = _outcomes(scene, asked, sequential)
            if len(self.tasks) < 2:
                yield from own
                continue
            wrong = [replace(each, prompt=self._wrong(each.case, scoring)) for each in asked]
            for outcome, other in zip(own, _outcomes(scene, wrong, sequential), strict=True):
                yield replace(outcome, wrong_task=other)

    def _wrong(self, case: Case, scoring: Scoring) -> str:
        others = [task for task in self.tasks if task != case.task]
        return self.wording(replace(case, task=others[scoring.seeds(case)[1] % len(others)]))

    def _rules(self, data: ScoredData, greedy: bool = False, mode: str | None = None) -> Rules:
        """Unless the model decides when it has finished, it looks as long as the viewers did."""
        branch, changes = self.source.branch, {"mode": mode} if mode else {}
        rules = Rules.of(branch, self.training, self.setting, changes=changes, greedy=greedy)
        decides = rules.stop and (greedy or branch.spec.scanpath.stop != "length")
        if decides or not data.lengths:
            return rules
        limit = branch.spec.scanpath.max_fixations or MAX_FIXATIONS
        rules = replace(rules, limit=limit, stop=None, seconds=None, lengths={})
        if rules.timings and data.seconds:
            timings = (data.timing,) if data.timing else rules.timings
            return replace(rules, timings=timings, seconds=data.seconds)
        return as_long_as(data, rules)


def _outcomes(scene: Scene, cases: Sequence[Asked], sequential: Sequential) -> Iterator[Outcome]:
    if scene.branch.fusion.memory or scene.branch.decoder.stops:
        yield from sequential.outcomes(scene, cases)
        return
    questions = [
        Question(each.prompt, scene.centre(each.image)[None], each.image) for each in cases
    ]
    for asked, weights in zip(cases, scene.ask(questions).log_density.exp().cpu(), strict=True):
        density = Density(weights.numpy(), asked.case.stimulus.size)
        yield fixed_outcome(sequential.scoring, asked.case, density, density)
