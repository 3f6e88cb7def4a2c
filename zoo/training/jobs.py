"""Which cases of which datasets train a branch, and which validate it."""

import functools
import hashlib
import logging
import operator
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from zoo.checkpoints.records import Checkpoint, Source
from zoo.config.parts import create
from zoo.config.spec import BranchSpec
from zoo.data.identity import ImageSet
from zoo.data.partition import Partition
from zoo.data.records import Case, Dataset, by_image
from zoo.errors import ZooError
from zoo.io.files import sha256
from zoo.training.inputs import Inputs, Partitioned

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class TrainingSet:
    """What one dataset gives a branch. `name` tells it from the branch's other datasets."""

    name: str
    dataset: Dataset
    partition: Partition
    images: ImageSet  # The whole dataset's.
    train: list[Case]
    val: list[Case]
    starts_as: str | None = None  # In fine-tuning, the known dataset whose vector it starts from.


@dataclass(frozen=True)
class Job:
    """One branch and the data that it trains on. A run does its jobs one after another."""

    branch: str
    sets: list[TrainingSet]
    tuned_from: BranchSpec | None = None  # The branch before, if the job fine-tunes it.

    @property
    def train(self) -> list[Case]:
        return [case for each in self.sets for case in each.train]

    @property
    def val(self) -> list[Case]:
        return [case for each in self.sets for case in each.val]

    def fingerprint(self, durations: bool) -> str:
        digest = hashlib.sha256()
        for part, cases in (("train", self.train), ("val", self.val)):
            for case in cases:
                truth = case.map and sha256(case.map)
                digest.update(f"{part} {case.stimulus.digest} {case.task} {truth}".encode())
                for path in case.scanpaths:
                    digest.update(path.points.tobytes() + bytes([path.ended]))
                    if durations and path.durations is not None:
                        digest.update(path.durations.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class Reserved:
    """The images that a run keeps out of training, and out of validation."""

    from_training: ImageSet
    from_validation: ImageSet
    seen: ImageSet  # They trained the starting weights, and validate only for want of others.

    @classmethod
    def of(cls, inputs: Inputs, seen: ImageSet, protocol: str) -> "Reserved":
        if protocol != "sound":
            return cls(ImageSet(), ImageSet(), ImageSet())
        given = [each for datasets in inputs.values() for each in datasets]
        val, test = (
            united(images_of(each.images, each.cases(part)) for each in given)
            for part in ("val", "test")
        )
        return cls(val | test, test, seen)


def images_of(images: ImageSet, cases: Iterable[Case]) -> ImageSet:
    return images.only(case.stimulus for case in cases)


def median_length(cases: Iterable[Case]) -> int | None:
    """New fixations in a scanpath, or None for maps."""
    counts = [len(path.points) - 1 for case in cases for path in case.scanpaths]
    return max(1, statistics.median_low(counts)) if counts else None


def united(sets: Iterable[ImageSet]) -> ImageSet:
    return functools.reduce(operator.or_, sets, ImageSet())


def make_job(
    name: str,
    branch: BranchSpec,
    datasets: Sequence[Partitioned],
    reserved: Reserved,
    init: Checkpoint | None,
) -> Job:
    earlier = init.branches[name].sources if init and name in init.branches else ()
    tuned_from = init.model.spec.branches[name] if init and earlier and branch.train.tune else None
    sets: list[TrainingSet] = []
    for given in datasets:
        usable = _usable(name, branch, given)
        train = _trainable(given, usable, reserved)
        val = _validating(given, usable, reserved, branch.train.validation_images)
        same = [source for source in earlier if source.partition_of(given.dataset)]
        taken = [source.name for source in earlier if tuned_from or source not in same]
        own = _free_name(given.dataset.name, [*taken, *(each.name for each in sets)])
        start = _starting_setting(tuned_from, same, train) if tuned_from else None
        data = given.dataset, given.partition, given.images
        sets.append(TrainingSet(own, *data, train, val, start))
    job = Job(name, sets, tuned_from)
    if not job.val:
        log.warning("'%s' has no validation images: the last weights count as the best.", name)
    return job


def _starting_setting(before: BranchSpec, same: Sequence[Source], train: list[Case]) -> str | None:
    """That of a known dataset with the same images and no new task, or else the default one."""
    known = [source.name for source in same if source.name in before.datasets]
    if known and all(case.task in before.tasks for case in train):
        return known[-1]
    return before.default_dataset


def _free_name(name: str, taken: Sequence[str]) -> str:
    """`name`, or else `name-2`, `name-3` and so on."""
    numbered = (f"{name}-{number}" for number in count(2))
    return next(other for other in numbered if other not in taken) if name in taken else name


def _usable(name: str, branch: BranchSpec, given: Partitioned) -> set[Case]:
    """The cases that have what the branch's loss takes."""
    cases = given.dataset.cases
    if create("loss", branch.loss).takes == "maps":
        return {case for case in cases if case.has_map}
    if not any(case.scanpaths for case in cases):
        raise ZooError(
            f"The loss '{branch.loss.part}' of the branch '{name}' takes scanpaths, and "
            f"'{given.dataset.name}' has only maps. Give it fixations, or --set {name}.loss to a "
            "loss on maps from `zoo list loss`."
        )
    return {case for case in cases if case.scanpaths}


def _trainable(given: Partitioned, usable: set[Case], reserved: Reserved) -> list[Case]:
    cases = [case for case in given.cases("train") if case in usable]
    held = {x for x in {case.stimulus for case in cases} if x in reserved.from_training}
    if held:
        log.info(
            "%s: %d training images are left out, because a validation or test part has them.",
            *(given.dataset.name, len(held)),
        )
    cases = [case for case in cases if case.stimulus not in held]
    if not any(case.has_map for case in cases):
        raise ZooError(f"The training part of '{given.dataset.name}' has nothing to learn from.")
    return cases


def _validating(given: Partitioned, usable: set[Case], reserved: Reserved, most: int) -> list[Case]:
    images = by_image(case for case in given.cases("val") if case in usable and case.has_map)
    images = [cases for cases in images if cases[0].stimulus not in reserved.from_validation]
    images = [cases for cases in images if cases[0].stimulus not in reserved.seen] or images
    chosen = np.random.default_rng(0).permutation(len(images))[:most]
    return [case for index in sorted(chosen) for case in images[index]]
