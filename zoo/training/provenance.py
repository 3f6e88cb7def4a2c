"""What a run's checkpoints say of how each branch came by its weights."""

from collections.abc import Iterable

from zoo.checkpoints.records import Checkpoint, Source, Training
from zoo.config.spec import BranchSpec
from zoo.data.timing import Timing, lengths
from zoo.model.network import Branch, Model
from zoo.training.jobs import Job, TrainingSet, images_of, median_length, united
from zoo.training.plan import Plan
from zoo.training.progress import Point, Progress

MAP_LENGTH = 10  # Of the scanpaths that are drawn from a branch which has seen only maps.


def training_record(
    plan: Plan, model: Model, job: Job, outputs: Iterable[str], progress: Progress, at: Point | None
) -> Training:
    """For the weights as they were `at` a validation, or as they are now.

    `outputs` are the further ones that the job's data trains.
    """
    branch, inherited = model.branch(job.branch), plan.init.branches if plan.init else {}
    before, steps = inherited.get(job.branch), at.step if at else progress.step
    own = {each.name: _source(each, at) for each in job.sets}
    earlier = [source for source in (before.sources if before else ()) if source.name not in own]
    return Training(
        sources=(*earlier, *own.values()),
        images_known=all(training.images_known for training in inherited.values()),
        protocol=plan.protocol,
        seed=plan.seed,
        steps=steps,
        seconds=round(progress.job_seconds, 1),
        validation={at.metric: at.validation} if at and at.validation is not None else {},
        link=branch.loss.link,
        outputs=_outputs(branch, set(outputs), before, steps),
        median_length=median_length(job.train)
        or (before.median_length if before else branch.spec.scanpath.max_fixations or MAP_LENGTH),
    )


def checkpoint_at(
    plan: Plan, model: Model, job: Job, outputs: Iterable[str], progress: Progress, at: Point | None
) -> Checkpoint:
    """The branches that were kept, those that are finished, and the job's as `training_record`."""
    record = training_record(plan, model, job, outputs, progress, at)
    branches = progress.finished | {job.branch: record}
    jobs = [each for each in plan.jobs if each.branch in branches]
    sets = [data for each in jobs for data in each.sets]
    train = united(images_of(data.images, data.train) for data in sets)
    val = united(images_of(data.images, data.val) for data in sets)
    if init := plan.init:
        kept = {n: init.branches[n].model_copy(update={"inherited": True}) for n in plan.kept}
        branches, train, val = kept | branches, train | init.trained, val | init.validated
    part = model.only(branches)
    as_started = {
        each.branch: _as_started(part.spec.branches[each.branch], each)
        for each in jobs
        if branches[each.branch].steps == 0
    }
    part.spec = part.spec.with_branches(part.spec.branches | as_started)
    return Checkpoint(part, branches, train, val)


def _as_started(spec: BranchSpec, job: Job) -> BranchSpec:
    """Where the starting weights won, a new dataset predicts exactly as its first setting did."""
    flat = [each.name for each in job.sets if each.starts_as in (None, *spec.untuned)]
    return spec.model_copy(update={"untuned": (*spec.untuned, *flat)})


def _outputs(
    branch: Branch, labelled: set[str], before: Training | None, steps: int
) -> tuple[str, ...]:
    """A stop or other binary output that the new data never shows does not describe it."""
    known = set(before.outputs if before else ())
    kept = {name for name, loss in branch.output_losses.items() if not loss.binary} & known
    trained = kept | (labelled if steps else labelled & known)
    return tuple(name for name in branch.output_losses if name in trained)


def _source(data: TrainingSet, at: Point | None) -> Source:
    return Source(
        name=data.name,
        credit=data.dataset.credit,
        simulated=data.dataset.simulated,
        parts=dict(data.partition.parts),
        hashes=dict(data.images.hashes),
        median_length=median_length(data.train),
        lengths=lengths(data.train),
        timing=Timing.of(data.train, data.dataset.seconds),
        validation={at.metric: at.datasets[data.name]} if at and data.name in at.datasets else {},
    )
