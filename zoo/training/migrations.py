"""Reading the runs of format 1. Their `run.json` is never rewritten."""

from dataclasses import replace
from typing import Any

from zoo.checkpoints.migrations import training_from_1
from zoo.checkpoints.records import Checkpoint
from zoo.data.identity import ImageSet
from zoo.data.partition import Partition
from zoo.training.inputs import Inputs
from zoo.training.jobs import Reserved

Document = dict[str, Any]


def identity_from_1(old: Document) -> Document:
    """`--init` had no recipe of its own."""
    for branch in old["spec"]["branches"].values():
        branch["train"]["tune"] = False
    return old | {"format": 1}


def progress_from_1(old: Document, branches: list[str]) -> Document:
    """Only the losses since the last validation were kept. `branches` are those that train."""
    recent = old["losses"]
    return old | {
        "losses": {branches[old["stage"]]: [None] * (old["step"] - len(recent)) + recent},
        "finished": {name: training_from_1(record) for name, record in old["finished"].items()},
    }


def inputs_from_1(inputs: Inputs, last: Checkpoint) -> Inputs:
    """With the parts that the run recorded, in which copies of an image could lie apart."""
    recorded = {
        name: [replace(datasets[0], partition=Partition(last.branches[name].sources[-1].parts))]
        for name, datasets in inputs.items()
        if name in last.branches
    }
    return {**inputs, **recorded}


def reserved_in_1(inputs: Inputs, init: Checkpoint | None, protocol: str) -> Reserved:
    """An image in two parts, told by its bytes, trained and did not validate."""
    given = [each for datasets in inputs.values() for each in datasets]
    trained = [case.stimulus.digest for each in given for case in each.cases("train")]
    trained += init.trained.hashes if init else ()
    seen = ImageSet(dict.fromkeys(trained, "") if protocol == "sound" else {})
    return Reserved(ImageSet(), seen, ImageSet())
