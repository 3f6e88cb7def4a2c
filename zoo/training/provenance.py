"""What a run's checkpoints say of how each branch came by its weights."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence

from zoo.checkpoints.records import Checkpoint, Source, Training
from zoo.data.records import Case
from zoo.data.timing import Timing
from zoo.model.network import Model
from zoo.training.jobs import Job, TrainingSet, images_of, united
from zoo.training.plan import Plan
from zoo.training.progress import Point, Progress


def training_record(
    plan: Plan, job: Job, link: str, outputs: Iterable[str], progress: Progress, at: Point | None
) -> Training:
    """For the weights as they were `at` a validation, or as they are now."""
    before = plan.init.branches.get(job.branch) if plan.init else None
    own = [_source(each, at) for each in job.sets]
    names = {source.name for source in own}
    earlier = [source for source in (before.sources if before else ()) if source.name not in names]
    spent = sum(training.seconds for training in progress.finished.values())
    unseen = (
        before.median_length if before else plan.spec.branches[job.branch].scanpath.max_fixations
    )
    return Training(
        sources=(*earlier, *own),
        images_known=all(t.images_known for t in plan.init.branches.values())
        if plan.init
        else True,
        protocol=plan.protocol,
        seed=plan.seed,
        steps=at.step if at else progress.step,
        seconds=round(progress.seconds - spent, 1),
        validation={at.metric: at.validation} if at and at.validation is not None else {},
        link=link,
        outputs=tuple(outputs),
        median_length=_median_length(job.train) or unseen,
    )


def checkpoint_so_far(plan: Plan, model: Model, trained: dict[str, Training]) -> Checkpoint:
    """The branches that were kept from the start, and those that are `trained`."""
    sets = [each for job in plan.jobs if job.branch in trained for each in job.sets]
    train = united(images_of(each.images, each.train) for each in sets)
    val = united(images_of(each.images, each.val) for each in sets)
    if plan.init is None:
        return Checkpoint(model.only(trained), trained, train, val)
    kept = {n: plan.init.branches[n].model_copy(update={"inherited": True}) for n in plan.kept}
    branches = kept | trained
    return Checkpoint(
        model.only(branches), branches, train | plan.init.trained, val | plan.init.validated
    )


def _source(data: TrainingSet, at: Point | None) -> Source:
    scored = at is not None and data.name in at.datasets
    return Source(
        name=data.name,
        credit=data.dataset.credit,
        simulated=data.dataset.simulated,
        parts=dict(data.partition.parts),
        hashes=dict(data.images.hashes),
        median_length=_median_length(data.train),
        lengths=Counter(len(path.points) - 1 for case in data.train for path in case.scanpaths),
        timing=Timing.of(data.train, data.dataset.seconds),
        validation={at.metric: at.datasets[data.name]} if at and scored else {},
    )


def _median_length(cases: Sequence[Case]) -> int | None:
    counts = [len(path.points) - 1 for case in cases for path in case.scanpaths]
    return max(1, statistics.median_low(counts)) if counts else None
