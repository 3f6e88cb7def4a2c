"""From what the user named to the rows that are scored on one dataset."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from zoo.checkpoints.records import Checkpoint
from zoo.checkpoints.store import CONFIG
from zoo.data.records import Case, Dataset
from zoo.data.sources import open_dataset
from zoo.errors import ZooError, listing
from zoo.evaluation.branch_row import BranchRow
from zoo.evaluation.map_folder import PREFIX, MapFolder
from zoo.evaluation.map_row import Function, MapRow
from zoo.evaluation.prompts import Wording
from zoo.evaluation.result import BASELINE_ROWS, FIRST_ROW, Scored
from zoo.evaluation.rows import Row
from zoo.evaluation.selection import Objection, Part, sift
from zoo.evaluation.trained import FOLDS, Folds, Trained, choose_branches, known_dataset
from zoo.registry import catalog
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource

Named = str | Path | Checkpoint
Entrant = Trained | MapFolder | Function


@dataclass(frozen=True)
class Running:
    """How checkpoints are run."""

    compute: Compute
    prompts: Mapping[str, Sequence[str]]
    neutral: bool
    cached: bool
    wrong_task: bool


@dataclass
class Lineup:
    """The entrants by row, the data, and what the reader must be told of them."""

    entrants: dict[str, Entrant]
    dataset: Dataset
    branches: dict[Trained, str]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, named: Sequence[Named], data: str | Path | Dataset, branch: str | None) -> "Lineup":
        entrants = _by_row([_open(each) for each in named])
        models = [each for each in entrants.values() if isinstance(each, Trained)]
        if isinstance(data, str):
            branch, data = split_branch(data, branch)
        if not isinstance(data, Dataset):
            data = open_dataset(data, branch or _likely_branch(models))
        tasks = sorted({case.task for case in data.cases})
        return cls(entrants, data, choose_branches(models, branch, tasks))

    def admitted(self, part: Part, protocol: str) -> tuple[list[Case], int]:
        """The cases that all can be scored on, and how many images are left out."""
        seen: list[Objection] = [partial(_seen, model, part.on) for model in self.branches]
        folders = [each for each in self.entrants.values() if isinstance(each, MapFolder)]
        for folder in folders:
            folder.match(self.dataset)
        missing: list[Objection] = [folder.objection for folder in folders]
        cases, reasons = sift(part.cases, missing if protocol == "paper" else [*seen, *missing])
        if not cases:
            raise ZooError(_nothing_left(part.on, reasons, bool(sift(part.cases, seen)[0])))
        self.notes += [f"Left out: {count} images that {why}." for why, count in reasons.items()]
        used: list[Objection] = [partial(_seen, model, "all") for model in self.branches]
        if protocol == "paper" or part.on == "val":
            self.notes += [
                f"{n} of these images also {why}." for why, n in sift(cases, used)[1].items()
            ]
        for folder in folders:
            self.notes += folder.check(cases)
        return cases, reasons.total()

    def rows(
        self, part: Part, cases: Sequence[Case], running: Running
    ) -> tuple[dict[str, Row], list[Scored]]:
        rows: dict[str, Row] = {}
        scored = []
        for name, entrant in self.entrants.items():
            if isinstance(entrant, Trained):
                rows[name], facts = self._trained(name, entrant, cases, running)
            else:
                rows[name], facts = MapRow(entrant, part.prior, cases), Scored(entrant.name, name)
            scored.append(facts)
        return rows, scored

    def _trained(
        self, row: str, model: Trained, cases: Sequence[Case], running: Running
    ) -> tuple[Row, Scored]:
        branch, tasks = self.branches[model], sorted({case.task for case in cases})
        setting, rows = self._setting(model, running.neutral), []
        for checkpoint in model.checkpoints:
            source = FeatureSource(
                checkpoint.model, branch, running.compute, running.cached, inference=True
            )
            with running.compute.autocast():
                wording = Wording.of(running.prompts, tasks, source.branch.task_encoder)
            wrong = wording.distinct_tasks() if running.wrong_task and row == FIRST_ROW else []
            rows.append(BranchRow(source, checkpoint.branches[branch], setting, wording, wrong))
            remarks = filter(None, [wording.note, checkpoint.blind_spot()])
            self.notes += [f"{model.name} {remark}." for remark in remarks]
        if model.cross_validated:
            self.notes.append(
                f"{model.name} has {len(rows)} folds. Each image goes to one that never saw it."
            )
        return Folds(rows, model.fold), Scored(model.name, row, branch, model.weights_hash, setting)

    def _setting(self, model: Trained, neutral: bool) -> str | None:
        branch = self.branches[model]
        spec = model.spec.branches[branch]
        checkpoint = model.checkpoints[0]
        own = known_dataset(checkpoint, branch, self.dataset)
        known = None if neutral else own
        setting = None if neutral else known or spec.default_dataset
        if known:
            self.notes.append(
                f"{model.name} knows this dataset, and uses its setting for {known}. "
                "--neutral scores it as it would score other data."
            )
        elif spec.datasets:
            used = f"its default setting, for {setting}" if setting else "its neutral setting"
            self.notes.append(f"{model.name} uses {used}.")
        if not own:
            self.notes += [
                f"{model.name} has a branch that trained on this dataset: add --branch {other}."
                for other in checkpoint.branches
                if other != branch and known_dataset(checkpoint, other, self.dataset)
            ]
        return setting


def split_branch(word: str, branch: str | None = None) -> tuple[str | None, str]:
    """`[BRANCH=]PATH` as its two parts."""
    match = None if Path(word).exists() else re.fullmatch(r"(\w+)=(.+)", word)
    return (match[1], match[2]) if match else (branch, word)


def _open(named: Named) -> Entrant:
    if isinstance(named, str) and named.startswith(PREFIX):
        return MapFolder(named)
    functions = catalog().names("function")
    if isinstance(named, str) and named in functions:
        return Function(named, catalog().get("function", named).load())
    if not isinstance(named, Checkpoint) and not _is_checkpoint(str(named)):
        raise ZooError(
            f"'{named}' is not a run, a checkpoint folder, hf:OWNER/NAME, {PREFIX}FOLDER, trained "
            f"weights ({listing(catalog().names('weights'))}) or a function ({listing(functions)})."
        )
    return Trained.open(named)


def _is_checkpoint(name: str) -> bool:
    """Whether it is meant as one, and so gets a checkpoint's errors."""
    path = Path(name).expanduser()
    marks = (CONFIG, f"best/{CONFIG}", "run.json", FOLDS)
    local = path.is_file() or any((path / mark).is_file() for mark in marks)
    return local or name.startswith("hf:") or name in catalog().names("weights")


def _by_row(entrants: Sequence[Entrant]) -> dict[str, Entrant]:
    if not entrants:
        raise ZooError("Name something to score: a checkpoint, maps:FOLDER or a function.")
    rows = {FIRST_ROW: entrants[0]}
    for entrant in entrants[1:]:
        if entrant.name in (*rows, *BASELINE_ROWS):
            raise ZooError(
                f"Two rows would be called '{entrant.name}'. Name each model once, and write a "
                f"folder of that name as ./{entrant.name}."
            )
        rows[entrant.name] = entrant
    return rows


def _likely_branch(models: Sequence[Trained]) -> str | None:
    """For a reader whose folder holds a set for each branch."""
    if not models:
        return None
    names = [model.suited_branches() for model in models]
    shared = [name for name in names[0] if all(name in own for own in names)] or names[0]
    return models[0].spec.default_branch if models[0].spec.default_branch in shared else shared[0]


def _seen(model: Trained, on: str, case: Case) -> str | None:
    return model.objection(case.stimulus, on)


def _nothing_left(on: str, reasons: Mapping[str, int], some_unseen: bool) -> str:
    causes = listing(f"{count} {why}" for why, count in reasons.items())
    fix = (
        "Save each map under its picture's name, as NAME.npy or NAME.png, or as NAME.TASK.npy."
        if some_unseen
        else "Use other images, or --protocol paper."
    )
    return f"No image of the '{on}' part can be scored soundly: {causes}. {fix}"
