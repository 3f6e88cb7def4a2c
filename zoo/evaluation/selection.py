"""Which cases are scored, and which make the prior."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo.data.partition import PARTS, Partition, partition
from zoo.data.priors import Prior
from zoo.data.records import Case, Dataset
from zoo.errors import ZooError, listing, unknown
from zoo.evaluation.trained import Trained, recorded_partition

CHOICES = ("test", "val", "all")
# Why a case cannot be scored, as the rest of a sentence about its image, or None.
Objection = Callable[[Case], str | None]


@dataclass(frozen=True)
class Part:
    """The part of a dataset that was asked for."""

    on: str
    cases: list[Case]
    prior: Prior
    origin: str | None  # Whose partition it is.
    prior_origin: str
    notes: list[str]


def choose_part(
    dataset: Dataset,
    on: str | None,
    given: Path | Partition | None,
    protocol: str,
    branches: Mapping[Trained, str],
) -> Part:
    """By default the test part, or all of the data where a cross-validated run is scored."""
    if on not in (None, *CHOICES):
        raise unknown("part", str(on), CHOICES)
    usable = [case for case in dataset.cases if case.has_map]
    others = f"the other images of {dataset.name}"
    if on == "all" or (on is None and any(model.cross_validated for model in branches)):
        return Part("all", usable, Prior(usable), None, others, [])
    parts, origin = _partition(dataset, given, protocol, branches)
    cases = {part: [case for case in usable if parts.part(case) == part] for part in PARTS}
    notes = []
    if on is None and not cases["test"] and cases["val"]:
        on = "val"
        notes.append("The data has no test part, so its validation part is scored.")
    on = on or "test"
    if not cases[on]:
        raise ZooError(f"The '{on}' part of '{dataset.name}' is empty. Try --on all.")
    if outside := len(usable) - sum(map(len, cases.values())):
        notes.append(f"{outside} cases are in no part of the partition, and were not scored.")
    if not cases["train"]:
        return Part(on, cases[on], Prior(usable), origin, others, notes)
    training = f"the training part of {dataset.name} ({count_images(cases['train'])} images)"
    return Part(on, cases[on], Prior(cases["train"]), origin, training, notes)


def _partition(
    dataset: Dataset, given: Path | Partition | None, protocol: str, branches: Mapping[Trained, str]
) -> tuple[Partition, str]:
    """The user's, the dataset's own, the one that the models were trained with, or the default."""
    if isinstance(given, Partition):
        return given, "the one given"
    if given or dataset.parts:
        return partition(dataset, given, protocol), str(given or "the dataset's own")
    recorded = {
        model.name: parts
        for model, branch in branches.items()
        if not model.cross_validated
        and (parts := recorded_partition(model.checkpoints[0], branch, dataset))
    }
    if not recorded:
        return partition(dataset, None, protocol), "the default"
    return _agreed(list(recorded.values())), f"the one that trained {listing(recorded)}"


def _agreed(partitions: Sequence[Partition]) -> Partition:
    """Where they differ, an image is in the earliest of its parts."""
    parts: dict[str, str] = {}
    for each in partitions:
        for key, part in each.parts.items():
            parts[key] = min(part, parts.get(key, part), key=PARTS.index)
    return Partition(parts)


def sift(cases: Sequence[Case], objections: Sequence[Objection]) -> tuple[list[Case], Counter[str]]:
    """The cases that nothing objects to, and how many images each first objection took."""
    reasons = {
        case: next(filter(None, (objection(case) for objection in objections)), None)
        for case in cases
    }
    images = {case.stimulus.name: reason for case, reason in reasons.items() if reason}
    return [case for case in cases if not reasons[case]], Counter(images.values())


def count_images(cases: Sequence[Case]) -> int:
    return len({case.stimulus.name for case in cases})
