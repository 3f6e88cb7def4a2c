"""The models on offer. A request names one of them, and never a path."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from zoo.checkpoints.locate import open_checkpoint
from zoo.errors import printable, unknown
from zoo.io.transfers import Transfer, watching
from zoo.prediction.predictor import Predictor
from zoo.prediction.viewing import longest_viewing, viewing_branch, viewing_rules
from zoo.registry import catalog
from zoo.runtime.compute import Compute

T = TypeVar("T")


@dataclass(frozen=True)
class BranchFacts:
    name: str
    tasks: tuple[str, ...]
    reads_text: bool
    scanpaths: bool  # Whether it uses history.
    seconds: float | None  # The default viewing, if it has durations,
    longest: float  # and the longest that may be asked for.
    datasets: tuple[str, ...]
    simulated: bool  # Whether it learned from simulated viewers.

    @classmethod
    def of(cls, model: Predictor, name: str) -> "BranchFacts":
        checkpoint, branch = model.checkpoint, model.module.branch(name)
        usual, training = model.conditions(branch.spec.tasks[0], name), checkpoint.branches[name]
        return cls(
            name=name,
            tasks=branch.spec.tasks,
            reads_text=branch.task_encoder.reads_text,
            scanpaths=branch.fusion.memory > 0,
            seconds=viewing_rules(checkpoint, usual, None).seconds,
            longest=longest_viewing(checkpoint, name, usual.dataset),
            datasets=tuple(dict.fromkeys(source.name for source in training.sources)),
            simulated=training.simulated,
        )


@dataclass(frozen=True)
class Opened:
    predictor: Predictor
    branches: dict[str, BranchFacts]

    @cached_property
    def first_branch(self) -> str:
        return viewing_branch(self.predictor.checkpoint)

    def branch(self, name: str | None) -> BranchFacts:
        return self.branches[self.predictor.spec.branch_name(name or self.first_branch)]


@dataclass
class Served:
    """A model with a thread of its own, so that its scratch memory is held only once."""

    name: str
    compute: Compute
    transfer: Transfer
    _opened: Opened | None = None
    _worker: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "zoo-model"))

    def run(self, work: Callable[[], T]) -> T:
        return self._worker.submit(self._watched, work).result()

    def open(self) -> Opened:
        """In the caller's thread, with any download shown in the terminal."""
        if self._opened is None:
            model = Predictor(open_checkpoint(self.name), self.compute)
            facts = {name: BranchFacts.of(model, name) for name in model.spec.branches}
            self._opened = Opened(model, facts)
        return self._opened

    def ready(self) -> Opened:
        return self._opened or self.run(self.open)

    def warm(self) -> None:
        """Begins to open it. If that fails, the first request tries again and is told why."""
        self._worker.submit(self._watched, self.open)

    def _watched(self, work: Callable[[], T]) -> T:
        with watching(self.transfer):
            return work()


class Models:
    """The `named` ones may download what they need. A registered one must be allowed to first."""

    def __init__(self, named: Sequence[str], compute: Compute) -> None:
        entries = sorted(catalog().entries("weights"), key=lambda entry: "url" in entry.target)
        self._registered = {entry.name: entry.target for entry in entries}  # Shipped ones first.
        self.offered = {
            printable(name): Served(name, compute, Transfer(allowed=name in named))
            for name in (*named, *self._registered)
        }
        self.first = self.get(named[0])

    def get(self, name: str | None) -> Served:
        if name is None:
            return self.first
        if printable(name) not in self.offered:
            raise unknown("model", name, self.offered)
        return self.offered[printable(name)]

    def listed(self) -> list[dict[str, Any]]:
        keys = "summary", "answers", "download_mb"
        return [
            {"name": name, **{key: self._registered.get(name, {}).get(key) for key in keys}}
            for name in self.offered
        ]

    def downloads(self) -> list[dict[str, Any]]:
        transfers = ((name, served.transfer) for name, served in self.offered.items())
        return [
            {"model": name, "source": each.source, "done": each.done, "total": each.total}
            for name, each in transfers
            if each.source and each.allowed
        ]

    def stop_downloads(self) -> None:
        for served in self.offered.values():
            served.transfer.allowed = False
