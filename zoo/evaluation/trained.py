"""A checkpoint as it is scored, or the several of a cross-validated run."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import xxhash
from pydantic import PositiveInt

from zoo.checkpoints.locate import open_checkpoint
from zoo.checkpoints.records import Checkpoint, Source
from zoo.config.record import Record, parse
from zoo.config.spec import Spec
from zoo.data.partition import Partition
from zoo.data.records import Case, Dataset, Stimulus
from zoo.errors import ZooError, listing
from zoo.evaluation.rows import Outcome, Row, Scoring
from zoo.io.documents import read_json

FOLDS = "folds.json"
NEARLY = 0.8  # The share of their images that two datasets have in common, to be taken for one.


class FoldsFile(Record):
    folds: PositiveInt


@dataclass(frozen=True, eq=False)
class Trained:
    name: str  # As the user typed it.
    checkpoints: Sequence[Checkpoint]

    @classmethod
    def open(cls, given: str | Path | Checkpoint) -> "Trained":
        if isinstance(given, Checkpoint):
            return cls(given.model.spec.name, [given])
        run = Path(given).expanduser()
        if not (run / FOLDS).is_file():
            return cls(str(given), [open_checkpoint(given)])
        count = parse(FoldsFile, read_json(run / FOLDS), str(run / FOLDS)).folds
        folds = [run / f"fold-{number}" for number in range(1, count + 1)]
        if not all(fold.is_dir() for fold in folds):
            raise ZooError(f"{run} lacks some of its {count} folds. Train it again with --resume.")
        return cls(str(given), [open_checkpoint(fold) for fold in folds])

    @property
    def cross_validated(self) -> bool:
        return len(self.checkpoints) > 1

    @property
    def spec(self) -> Spec:
        return self.checkpoints[0].model.spec

    @property
    def weights_hash(self) -> str:
        hashes = [checkpoint.weights_hash for checkpoint in self.checkpoints]
        joined = "".join(hashes)
        return xxhash.xxh3_64_hexdigest(joined.encode()) if self.cross_validated else joined

    def fold(self, stimulus: Stimulus) -> int:
        """Which of `checkpoints` held the image out. Failing that, the first that never saw it."""
        if not self.cross_validated:
            return 0
        ranks = [(fold.saw(stimulus), not _held_out(fold, stimulus)) for fold in self.checkpoints]
        return ranks.index(min(ranks))

    def objection(self, stimulus: Stimulus, on: str) -> str | None:
        """Why the image cannot be scored soundly. Asking for `val` accepts that it was used."""
        checkpoint = self.checkpoints[self.fold(stimulus)]
        if stimulus in checkpoint.trained:
            return f"trained {self.name}"
        if on != "val" and stimulus in checkpoint.validated:
            return f"chose the weights of {self.name}"
        return None

    def suited_branches(self, tasks: Sequence[str] = ()) -> list[str]:
        """Those that its run trained, and of them those that know all of `tasks`, if any do."""
        branches = self.checkpoints[0].branches
        own = [name for name, training in branches.items() if not training.inherited]
        own = own or list(branches)
        return [name for name in own if set(tasks) <= set(self.spec.branches[name].tasks)] or own


def _held_out(fold: Checkpoint, stimulus: Stimulus) -> bool:
    latest = [training.sources[-1] for training in fold.branches.values() if not training.inherited]
    return any(source.parts.get(stimulus.digest) == "test" for source in latest)


def choose_branches(
    models: Sequence[Trained], named: str | None, tasks: Sequence[str]
) -> dict[Trained, str]:
    """The `named` branch for each model that has it. Else one that suits, if it can the same."""
    if named and models and not any(named in model.spec.branches for model in models):
        models[0].spec.branch_name(named)
    suited = {
        model: [named] if named and named in model.spec.branches else model.suited_branches(tasks)
        for model in models
    }
    chosen = {}
    for model, own in suited.items():
        names = [name for name in own if all(name in other for other in suited.values())] or own
        if len(names) > 1 and model.spec.default_branch not in names:
            raise ZooError(f"Name the branch of {model.name} with --branch: {listing(names)}.")
        chosen[model] = model.spec.default_branch if len(names) > 1 else names[0]
    return chosen


def _is_called(source: Source, dataset: Dataset) -> bool:
    """Training numbers the second dataset of one name."""
    return bool(re.fullmatch(rf"{re.escape(dataset.name)}(-\d+)?", source.name))


def recorded_partition(checkpoint: Checkpoint, branch: str, dataset: Dataset) -> Partition | None:
    """The parts that trained it, if this is its data, a set of that, or nearly the same images."""
    trainings = sorted(checkpoint.branches.items(), key=lambda item: item[0] != branch)
    sources = [source for _, training in trainings for source in training.sources[::-1]]
    for source in sorted(sources, key=lambda source: not _is_called(source, dataset)):
        if (parts := source.partition_of(dataset)) is None:
            continue
        shared, known = ({key.split()[0] for key in each} for each in (parts.parts, source.parts))
        nearly_same = len(shared) >= NEARLY * max(len(known), len(dataset.stimuli))
        is_its_set = dataset.name.startswith(f"{source.name}-")
        if nearly_same or is_its_set or _is_called(source, dataset):
            return parts
    return None


def known_dataset(checkpoint: Checkpoint, branch: str, dataset: Dataset) -> str | None:
    """Which of the datasets that the branch knows apart this is. Images alone do not tell that."""
    names = checkpoint.model.spec.branches[branch].datasets
    for source in checkpoint.branches[branch].sources[::-1]:
        if source.name in names and _is_called(source, dataset) and source.partition_of(dataset):
            return source.name
    return None


@dataclass(frozen=True)
class Folds:
    """Each case is scored by its own fold."""

    rows: Sequence[Row]
    fold: Callable[[Stimulus], int]

    def outcomes(self, cases: Sequence[Case], scoring: Scoring) -> Iterator[Outcome]:
        folds = {case: self.fold(case.stimulus) for case in cases}
        outcomes = [
            row.outcomes([case for case in cases if folds[case] == index], scoring)
            for index, row in enumerate(self.rows)
        ]
        return (next(outcomes[folds[case]]) for case in cases)
