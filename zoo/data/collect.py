"""What every reader ends in: dropping and counting what cannot be used, and making a dataset."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from zoo.data.images import image_size, load_map
from zoo.data.names import ImageFolder
from zoo.data.records import DEFAULT_TASK, Box, Case, Dataset, Scanpath, Stimulus, clean_task
from zoo.errors import ZooError, listing

T = TypeVar("T")
MAX_FIXATIONS = 1000  # In one scanpath.


@dataclass(frozen=True, eq=False, slots=True)
class Trial:
    """A scanpath as recorded. Without `has_start`, the viewer is taken to start at the centre."""

    image: str
    points: np.ndarray  # [n, 2]; NaN where missing
    subject: str = ""
    task: str = DEFAULT_TASK
    has_start: bool = True
    ended: bool = True
    target: Box | None = None
    frame: tuple[float, float] | None = None  # The size that these refer to, if not the file's.
    trial: str = ""
    durations: np.ndarray | None = None  # [n] milliseconds; NaN where unknown
    onsets: np.ndarray | None = None  # [n] milliseconds; NaN where unknown
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)  # The user's own: [n] texts.
    margin: float = 0.0  # A fixation this far from the target still finds it.


@dataclass(frozen=True)
class MapFile:
    image: str
    path: Path
    task: str = DEFAULT_TASK


def for_each_file(work: Callable[[Path], T], paths: Sequence[Path]) -> list[T]:
    """`work` on every file, with one error that names all that failed."""

    def attempt(path: Path) -> T | ZooError:
        try:
            return work(path)
        except ZooError as error:
            return error

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(attempt, paths))
    if faults := [str(result) for result in results if isinstance(result, ZooError)]:
        raise ZooError("\n".join([f"{len(faults)} of the files cannot be used:", *faults[:20]]))
    return [result for result in results if not isinstance(result, ZooError)]


def on_image(points: np.ndarray, sizes: np.ndarray, dropped: Counter[str], hint: str) -> np.ndarray:
    """Which of `points` [N, 2] can be used on images of `sizes` [N, 2]. The rest are counted."""
    known = np.isfinite(points).all(1)
    kept = np.all((points >= 0) & (points < sizes), axis=1)
    off = int((known & ~kept).sum())
    dropped.update({"missing coordinates": int((~known).sum()), "off the image": off})
    if off > kept.sum():
        low, high = points[known].min(0), points[known].max(0)
        raise ZooError(
            f"{off:,} of {known.sum():,} fixations are off their image, so the coordinate frame is "
            f"probably wrong: x runs from {low[0]:g} to {high[0]:g} and y from {low[1]:g} to "
            f"{high[1]:g}, on images such as one of {sizes[0, 0]:g}x{sizes[0, 1]:g}. {hint}"
        )
    if kept.sum() > 1 and points[kept].max() <= 1 and sizes.min() > 16:
        raise ZooError(
            "Every fixation is in its image's first pixel, so the coordinate frame is probably "
            f"wrong: these look like fractions. {hint}"
        )
    return kept


def check_target(box: Box, size: tuple[float, float], where: str) -> None:
    """Refuse a box that no fixation on an image of `size` could be in."""
    left, top, right, bottom = box
    if not np.isfinite(box).all():
        raise ZooError(f"{where}: a target box needs four numbers.")
    for side, length in (("width", right - left), ("height", bottom - top)):
        if length <= 0:
            raise ZooError(f"{where}: a target's {side} must be above 0, and is {length:g}.")
    if right <= 0 or bottom <= 0 or left >= size[0] or top >= size[1]:
        raise ZooError(
            f"{where}: the target at x {left:g}, y {top:g} is off its image of "
            f"{size[0]:g}x{size[1]:g}. Give boxes in pixels of the image, from its top left."
        )


def collect(
    name: str,
    images: ImageFolder,
    trials: Sequence[Trial] = (),
    maps: Sequence[MapFile] = (),
    labels: Path | None = None,
    dropped: Mapping[str, int] | None = None,
    *,
    parts: Iterable[tuple[str, str]] = (),
    credit: str = "",
    simulated: bool = False,
    seconds: float | None = None,
) -> Dataset:
    """A checked dataset. `labels` is a folder of `<image's stem>.png`."""
    counts, off_image = Counter(dropped or {}), Counter[str]()
    stimuli = _stimuli(images, [*(t.image for t in trials), *(m.image for m in maps)], labels)
    task_of = functools.cache(clean_task)
    fields: dict[tuple[Stimulus, str], dict[str, Any]] = defaultdict(lambda: {"scanpaths": []})
    for trial, scanpath in _scanpaths(trials, stimuli, counts, off_image):
        case = fields[stimuli[trial.image], task_of(trial.task)]
        case["scanpaths"].append(scanpath)
        if trial.target and "target" not in case:
            case |= _target(trial.target, trial, stimuli[trial.image])
    for entry, usable in zip(maps, for_each_file(_varies, [m.path for m in maps]), strict=True):
        key = stimuli[entry.image], task_of(entry.task)
        if not usable:
            counts["empty or constant map"] += 1
        elif fields[key].setdefault("map", entry.path) != entry.path:
            raise ZooError(f"{entry.image} has two maps for the task '{key[1]}'. Keep one.")
    cases = [
        Case(stimulus, task, tuple(case.pop("scanpaths")), **case)
        for (stimulus, task), case in fields.items()
    ]
    cases.sort(key=lambda case: (case.stimulus.name, case.task))
    counts["image with no data"] = len(set(stimuli.values()) - {case.stimulus for case in cases})
    if not cases:
        why = listing(f"{reason} ({n})" for reason, n in (+counts).items())
        raise ZooError(f"The dataset '{name}' has no usable fixations or maps. Dropped: {why}.")
    return Dataset(
        name, tuple(cases), +counts, tuple(parts), credit, simulated, seconds, +off_image
    )


def _target(box: Box, trial: Trial, stimulus: Stimulus) -> dict[str, Any]:
    """A case's target and margin, in pixels of the image's file."""
    frame = trial.frame or stimulus.size
    check_target(box, frame, f"{stimulus.name}, task '{clean_task(trial.task)}'")
    scale = np.divide(stimulus.size, frame)
    scaled = tuple(np.multiply(box, np.tile(scale, 2)).tolist())
    return {"target": scaled, "margin": trial.margin * float(scale.mean())}


def _varies(path: Path) -> bool:
    values = load_map(path)
    return bool(0 <= values.min() < values.max() < np.inf)


def _stimuli(images: ImageFolder, names: Iterable[str], labels: Path | None) -> dict[str, Stimulus]:
    found = {name: images.find(name) or "" for name in dict.fromkeys(names)}
    if missing := [repr(name) for name, file in found.items() if not file]:
        raise ZooError(f"These images are missing from {images.root}: {listing(missing)}.")
    files = sorted(set(found.values()))
    stimuli = {}
    sizes = for_each_file(image_size, [images.root / file for file in files])
    for file, size in zip(files, sizes, strict=True):
        label = labels and labels / f"{Path(file).stem}.png"
        label = label if label and label.is_file() else None
        stimuli[file] = Stimulus(file, images.root / file, size, label)
    return {name: stimuli[file] for name, file in found.items()}


def _scanpaths(
    trials: Sequence[Trial],
    stimuli: Mapping[str, Stimulus],
    counts: Counter[str],
    off_image: Counter[str],
) -> Iterable[tuple[Trial, Scanpath]]:
    if not trials:
        return
    lengths = [len(trial.points) for trial in trials]
    if max(lengths) > MAX_FIXATIONS:
        raise ZooError(
            f"A scanpath on {trials[lengths.index(max(lengths))].image} is over the limit of "
            f"{MAX_FIXATIONS:,} fixations. Do 'subject' and 'trial' tell viewings apart?"
        )
    points = np.concatenate([trial.points for trial in trials], dtype=np.float64)
    sizes = np.repeat([stimuli[trial.image].size for trial in trials], lengths, axis=0)
    frames = [trial.frame or stimuli[trial.image].size for trial in trials]
    points *= sizes / np.repeat(frames, lengths, axis=0)
    hint = "Coordinates must be pixels of the image; `zoo data convert` makes them from a screen's."
    kept = on_image(points, sizes, counts, hint)
    owners = np.repeat(np.arange(len(trials)), lengths)
    off_image.update(trials[index].subject for index in owners[np.isfinite(points).all(1) & ~kept])
    ends = np.cumsum(lengths).tolist()
    for trial, first, last in zip(trials, [0, *ends], ends, strict=False):
        if kept[first:last].any():
            size = stimuli[trial.image].size
            yield trial, _scanpath(trial, points[first:last], kept[first:last], size)
        else:
            counts["scanpath with no fixations"] += 1


def _scanpath(
    trial: Trial, points: np.ndarray, kept: np.ndarray, size: tuple[int, int]
) -> Scanpath:
    """The `kept` fixations, after a start at the centre if none was recorded."""

    def usable(values: np.ndarray, start: object) -> np.ndarray:
        return (
            values[kept] if trial.has_start else np.concatenate([np.array([start]), values[kept]])
        )

    return Scanpath(
        trial.subject,
        usable(points, np.divide(size, 2)),
        trial.ended,
        not trial.has_start,
        trial.trial,
        None if trial.durations is None else usable(trial.durations, np.nan),
        None if trial.onsets is None else usable(trial.onsets, np.nan),
        {name: usable(texts, "") for name, texts in trial.columns.items()},
    )
