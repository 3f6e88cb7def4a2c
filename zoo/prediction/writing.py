"""What `zoo predict` does: images are read ahead of the model, and files written behind it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, product
from pathlib import Path

from PIL import Image

from zoo.data.images import Picture, load_rgb, model_input
from zoo.errors import ZooError
from zoo.io.files import slug
from zoo.io.progress import track
from zoo.prediction.conditions import Conditions, Start
from zoo.prediction.folders import check_free, distinct, find_images
from zoo.prediction.outputs import Outcome, suffixes
from zoo.prediction.pages import Page, Viewport, parse_viewport
from zoo.prediction.predictor import VIEWERS, Predictor
from zoo.prediction.rules import Rules
from zoo.prediction.sidecar import sidecar
from zoo.prediction.viewing import Changes, scanpath_rules, viewing_branch, viewing_rules
from zoo.render.style import Style
from zoo.runtime.loading import WORKERS, ahead, behind

Files = dict[str, Path]  # By kind.


@dataclass(frozen=True)
class Request:
    """With `seconds` the density is a whole viewing's, and otherwise that of `predict`."""

    tasks: Sequence[str] = ()
    branch: str | None = None
    samples: int | None = None  # By default one, where the branch uses history.
    greedy: bool = False
    seed: int = 0
    overwrite: bool = False
    seconds: float | None = None
    dataset: str | None = None
    start: Start = None
    viewport: Viewport = None
    any_task: bool = False
    changes: Changes = field(default_factory=dict)
    style: Style = field(default_factory=Style)


@dataclass
class Written:
    out: str
    branch: str
    predictions: list[dict[str, str | float]] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """What is made of every image under one task."""

    conditions: Conditions
    heatmap: Rules | None
    paths: Rules | None


@dataclass(frozen=True)
class Read:
    path: Path
    page: Page
    photo: Image.Image | None  # None if the model was given a smaller decoding.


def predict_files(model: Predictor, inputs: Sequence[Path], out: Path, request: Request) -> Written:
    """An image that cannot be read is listed under `failed`, and the others are still done."""
    jobs, (images, skipped) = _jobs(model, request), find_images(inputs, out)
    written = Written(str(out), jobs[0].conditions.branch, skipped=skipped)
    targets = _targets(images, jobs, out, request)
    at_once = model.compute.images_at_once
    attempts = ahead(partial(_read, model, request, jobs[0].conditions), images, 2 * at_once)
    reads = _readable(zip(track(images, "predicting"), attempts, strict=True), written.failed)
    with behind(2 * at_once, min(at_once, WORKERS)) as later:
        while batch := list(islice(reads, at_once)):
            by_job = [_outcomes(model, job, batch, request) for job in jobs]
            for read, outcomes in zip(batch, zip(*by_job, strict=True), strict=True):
                files = [targets[read.path, outcome.task] for outcome in outcomes]
                later(partial(_write, read, outcomes, files, request.style))
                written.predictions += map(partial(_listed, read.path), outcomes, files)
    return written


def _jobs(model: Predictor, request: Request) -> list[Job]:
    """Every mistake in the request is found here, before any image is read."""
    parse_viewport(request.viewport)
    checkpoint, seconds, changes = model.checkpoint, request.seconds, request.changes
    branch = request.branch or (None if seconds is None else viewing_branch(checkpoint))
    jobs = {}
    for task in request.tasks or (None,):
        asked = model.conditions(task, branch, request.dataset, request.start, request.any_task)
        if seconds is None:
            heatmap, paths = None, scanpath_rules(checkpoint, asked, changes, request.greedy)
        else:
            heatmap = viewing_rules(checkpoint, asked, seconds, changes)
            paths = viewing_rules(checkpoint, asked, seconds, changes, request.greedy)
        moves = model.module.branch(asked.branch).fusion.memory
        wanted = moves or request.samples or request.greedy or changes
        jobs[asked.task] = Job(asked, heatmap, paths if wanted else None)
    return list(jobs.values())


def _targets(
    images: Sequence[Path], jobs: Sequence[Job], out: Path, request: Request
) -> dict[tuple[Path, str], Files]:
    branch, endings = jobs[0].conditions.branch, suffixes(request.style, jobs[0].paths is not None)
    keys = list(product(images, [job.conditions.task for job in jobs]))
    stems = distinct(f"{slug(image.stem)}.{branch}.{slug(task)}" for image, task in keys)
    targets = [{kind: out / f"{stem}{end}" for kind, end in endings.items()} for stem in stems]
    check_free((file for files in targets for file in files.values()), images, request.overwrite)
    return dict(zip(keys, targets, strict=True))


def _read(model: Predictor, request: Request, asked: Conditions, path: Path) -> Read | ZooError:
    """One decoding serves the model and the overlay, unless a smaller one is much quicker."""
    try:
        page, pictures, photo = Page.of(path, request.viewport), [], None
        for picture in page.pictures:
            asked.start_on(picture.size)
            seen = model.module.input_size(picture.size)
            decoded = load_rgb(picture.content, seen)
            pictures.append(Picture(model_input(decoded, seen), picture.size, picture.digest))
            photo = decoded if decoded.size == page.size else None
    except ZooError as error:
        return error
    return Read(path, replace(page, pictures=tuple(pictures)), photo)


def _readable(
    attempts: Iterator[tuple[Path, Read | ZooError]], failed: dict[str, str]
) -> Iterator[Read]:
    for path, attempt in attempts:
        if isinstance(attempt, Read):
            yield attempt
        else:
            failed[str(path)] = str(attempt)


def _outcomes(model: Predictor, job: Job, batch: Sequence[Read], request: Request) -> list[Outcome]:
    pages, asked, seed = [read.page for read in batch], job.conditions, request.seed
    simulate, count = partial(model.runner.simulations, pages, asked), request.samples or 1
    viewers = max(count, VIEWERS) if job.heatmap else None
    if job.heatmap and viewers:
        maps = [(each.density(), each.present) for each in simulate(job.heatmap, viewers, seed)]
    else:
        maps = [(each.coarse, each.present) for each in model.runner.predictions(pages, asked)]
    paths = simulate(job.paths, count, seed) if job.paths else [None] * len(batch)
    facts = {"seconds": request.seconds, "viewers": viewers, "seed": seed}
    return [
        Outcome(
            asked.task,
            density,
            present,
            sampled,
            sidecar(model, asked, read.path, read.page, facts | {"present": present}),
        )
        for read, (density, present), sampled in zip(batch, maps, paths, strict=True)
    ]


def _write(read: Read, outcomes: Sequence[Outcome], files: Sequence[Files], style: Style) -> None:
    photo = read.photo or load_rgb(read.path)
    for outcome, own in zip(outcomes, files, strict=True):
        outcome.write(read.path, photo, own, style)


def _listed(image: Path, outcome: Outcome, files: Mapping[str, Path]) -> dict[str, str | float]:
    entry: dict[str, str | float] = {"image": str(image), "task": outcome.task}
    entry |= {kind: str(file) for kind, file in files.items()}
    return entry if outcome.present is None else entry | {"present": outcome.present}
