"""What `zoo predict` writes for each image and task."""

import io
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from zoo.data.images import images_in, load_rgb
from zoo.errors import ZooError, listing
from zoo.io.files import numbered, slug, write_bytes, write_text
from zoo.io.progress import track
from zoo.prediction.predictor import Prediction, Predictor
from zoo.render.drawing import heat_overlay, save_png, scanpath_overlay

MAP_FILES = {"overlay": ".png", "density": ".npy"}
PATH_FILES = {"scanpaths": ".scanpaths.csv", "scanpath_picture": ".scanpaths.png"}
MOST_DRAWN = 7
WRITERS = 2  # Threads that draw and write while the model takes the next image.


@dataclass(frozen=True)
class Request:
    """With no `samples`, a branch that uses history gives its greedy scanpath."""

    tasks: Sequence[str] = ()
    branch: str | None = None
    samples: int | None = None
    greedy: bool = False
    seed: int = 0
    overwrite: bool = False


@dataclass
class Written:
    out: str
    branch: str
    predictions: list[dict[str, str]] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


def predict_files(model: Predictor, inputs: Sequence[Path], out: Path, request: Request) -> Written:
    """An image that cannot be read is listed under `failed`, and the others are still done."""
    branch = model.spec.branch_name(request.branch)
    tasks = list(dict.fromkeys(model.task(task, branch) for task in request.tasks))
    tasks = tasks or [model.task(None, branch)]
    wants_paths = bool(
        request.samples or request.greedy or model.module.branch(branch).fusion.memory
    )
    suffixes = MAP_FILES | (PATH_FILES if wants_paths else {})
    targets = _targets(_images(inputs, out), branch, tasks, out, suffixes, request.overwrite)
    written, pending = Written(str(out), branch), list[tuple[Path, Future[None]]]()

    def settle(image: Path, writing: Future[None]) -> None:
        writing.result()
        for task, files in targets[image].items():
            named = {kind: str(file) for kind, file in files.items()}
            written.predictions.append({"image": str(image), "task": task, **named})

    with ThreadPoolExecutor(WRITERS) as pool:
        for image in track(list(targets), "predicting"):
            try:
                results = {
                    t: _predict(model, image, t, branch, request, wants_paths) for t in tasks
                }
            except ZooError as error:
                written.failed[str(image)] = str(error)
                continue
            pending.append((image, pool.submit(_write, image, results, targets[image])))
            if len(pending) > WRITERS:
                settle(*pending.pop(0))
        for waiting in pending:
            settle(*waiting)
    return written


def _images(inputs: Sequence[Path], out: Path) -> list[Path]:
    """Earlier outputs inside an input folder are not inputs."""
    found = []
    for path in inputs:
        inner = out.resolve() if path.resolve() in out.resolve().parents else None
        files = images_in(path) if path.is_dir() else [path]
        found += [file for file in files if inner not in file.resolve().parents]
    if not found:
        raise ZooError(f"There are no images in {listing(inputs)}.")
    return list({path.resolve(): path for path in found}.values())


def _targets(
    images: Sequence[Path],
    branch: str,
    tasks: Sequence[str],
    out: Path,
    suffixes: dict[str, str],
    overwrite: bool,
) -> dict[Path, dict[str, dict[str, Path]]]:
    """A name of its own for every file, so that images or tasks with like names cannot collide."""
    used, targets = set[str](), dict[Path, dict[str, dict[str, Path]]]()
    for image in images:
        for task in tasks:
            names = numbered(Path(f"{slug(image.stem)}.{branch}.{slug(task)}"))
            name = next(n.name for n in names if n.name.casefold() not in used)
            used.add(name.casefold())
            files = {kind: out / f"{name}{suffix}" for kind, suffix in suffixes.items()}
            targets.setdefault(image, {})[task] = files
    planned = [
        file for image in targets.values() for files in image.values() for file in files.values()
    ]
    if not overwrite and (taken := [file for file in planned if file.exists()]):
        raise ZooError(f"Already there: {listing(taken, 3)}. Name another -o, or add --overwrite.")
    return targets


Result = tuple[Prediction, list[np.ndarray]]


def _predict(
    model: Predictor, image: Path, task: str, branch: str, request: Request, paths: bool
) -> Result:
    prediction = model.predict(image, task, branch)
    if not paths:
        return prediction, []
    greedy, count = request.greedy or not request.samples, request.samples or 1
    return prediction, model.scanpaths(image, task, branch, count, request.seed, greedy)


def _write(image: Path, results: dict[str, Result], targets: dict[str, dict[str, Path]]) -> None:
    photo = load_rgb(image)
    for task, (prediction, paths) in results.items():
        files, content = targets[task], io.BytesIO()
        np.save(content, prediction.coarse.pixels())
        write_bytes(files["density"], content.getbuffer(), durable=False)
        save_png(files["overlay"], heat_overlay(photo, prediction.coarse.grid))
        if paths:
            write_text(files["scanpaths"], _table(image, task, paths))
            save_png(files["scanpath_picture"], scanpath_overlay(photo, paths[:MOST_DRAWN]))


def _table(image: Path, task: str, paths: Sequence[np.ndarray]) -> str:
    """The columns of the zoo's own `fixations.csv`, with each sample as a subject."""
    from zoo.io.csv_text import to_csv

    rows = (
        (image.name, sample, task, number, round(x, 2), round(y, 2))
        for sample, path in enumerate(paths, 1)
        for number, (x, y) in enumerate(path.tolist())
    )
    return to_csv(["image", "subject", "task", "fixation", "x", "y"], rows)
