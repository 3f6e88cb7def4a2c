"""From what the user gave as `--data` and `--partition` to each branch's partitioned datasets."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from zoo.config.spec import Spec
from zoo.data.identity import ImageSet
from zoo.data.partition import Partition, partition
from zoo.data.records import Case, Dataset
from zoo.data.sources import DataPaths, check_images, open_dataset, paths_by_branch
from zoo.errors import ZooError

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Partitioned:
    dataset: Dataset
    partition: Partition

    @cached_property
    def images(self) -> ImageSet:
        return ImageSet.of(self.dataset.stimuli.values())

    def cases(self, part: str) -> list[Case]:
        return self.partition.select(self.dataset, part)


Inputs = Mapping[str, Sequence[Partitioned]]  # By branch, in the spec's order.


def read_inputs(spec: Spec, data: DataPaths, partitions: DataPaths, protocol: str | None) -> Inputs:
    """A branch's partitions go with its datasets in order. `default` leaves one as it is.

    With no `protocol`, the parts are left empty, for the caller to make.
    """
    sources = paths_by_branch(data, spec)
    files = paths_by_branch(partitions, spec, next(iter(sources)) if len(sources) == 1 else None)
    for branch, tables in files.items():
        if branch not in sources:
            raise ZooError(f"The branch '{branch}' has a --partition but no --data.")
        if len(tables) != len(sources[branch]):
            raise ZooError(
                f"The branch '{branch}' has {len(sources[branch])} --data and {len(tables)} "
                f"--partition. Give one for each dataset, in order; {branch}=default leaves a "
                "dataset its usual parts."
            )
    return {
        branch: _read(branch, sources[branch], files.get(branch), protocol)
        for branch in spec.branches
        if branch in sources
    }


def _read(
    branch: str, sources: Sequence[str], tables: Sequence[str] | None, protocol: str | None
) -> list[Partitioned]:
    if len({Path(source).expanduser().resolve() for source in sources}) < len(sources):
        raise ZooError(
            f"The branch '{branch}' was given one dataset twice. To weigh it more, use "
            f"--set '{branch}.train.repeats={{NAME: 2}}'."
        )
    inputs = []
    for source, table in zip(sources, tables or ["default"] * len(sources), strict=True):
        dataset = open_dataset(source, branch)
        for reason, count in dataset.dropped.items():
            log.info("%s: dropped %s (%s)", dataset.name, f"{count:,}", reason)
        file = None if table == "default" else Path(table)
        parts = partition(dataset, file, protocol) if protocol else Partition({})
        check_images(case for case in dataset.cases if not protocol or parts.part(case))
        inputs.append(Partitioned(dataset, parts))
    return inputs
