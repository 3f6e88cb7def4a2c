"""`maps:FOLDER`: a .npy file or a grey image for each picture, under the picture's name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path, PurePosixPath

import numpy as np

from zoo.data.images import images_in, load_map, opened
from zoo.data.records import Case, Dataset
from zoo.errors import ZooError, listing
from zoo.evaluation.map_row import Maps, checked
from zoo.io.documents import read_json
from zoo.io.files import slug
from zoo.runtime.loading import ahead

PREFIX = "maps:"
Key = tuple[str, str]  # A picture's name and a task's, which is empty for any task.


class MapFolder:
    sequential = False

    def __init__(self, name: str) -> None:
        self.name, self.root = name, Path(name.removeprefix(PREFIX)).expanduser()
        if not name.removeprefix(PREFIX) or not self.root.is_dir():
            raise ZooError(f"There is no folder of maps at '{name.removeprefix(PREFIX)}'.")
        # A folder of arrays may hold pictures of them too, under the same names.
        arrays = sorted(self.root.rglob("[!.]*.npy"))
        self._named = _index(images_in(self.root), self.root) | _index(arrays, self.root)
        self._shared = Counter[str]()

    def match(self, dataset: Dataset) -> None:
        """Learn which names are those of only one picture."""
        self._shared = Counter(key for image in dataset.stimuli for key in _names(image))

    def has(self, case: Case) -> bool:
        return self._file(case) is not None

    def objection(self, case: Case) -> str | None:
        return None if self.has(case) else f"have no map in {self.name}"

    def open(self, case: Case) -> Maps:
        values = self._read(case)
        return lambda history: values

    def check(self, cases: Sequence[Case]) -> Iterator[str]:
        """Read every map once, so that a bad one is found before the long work. Gives notes."""
        shapes = ahead(lambda case: self._read(case).shape[::-1] != case.stimulus.size, cases)
        if count := sum(shapes):
            yield f"{count} maps of {self.name} are not of their picture's size, and were scaled."

    def _file(self, case: Case) -> Path | None:
        """One for this task if there is one. A name that two pictures share finds none."""
        names = [name for name in _names(case.stimulus.name) if self._shared[name] <= 1]
        for task, name in product([slug(case.task).casefold(), ""], names):
            found = self._named.get((name, task), [])
            if len(found) > 1:
                raise ZooError(
                    f"The map of {case.stimulus.name} could be any of {listing(found, 4)}. "
                    "Keep one of them in the folder."
                )
            if found:
                return found[0]
        return None

    def _read(self, case: Case) -> np.ndarray:
        file = self._file(case)
        assert file is not None
        values = checked(_array(file) if file.suffix == ".npy" else _grey(file), str(file))
        (height, width), size = values.shape, case.stimulus.size
        # Scaling may round either side by a pixel.
        if abs(width * size[1] - height * size[0]) > sum(size):
            raise ZooError(
                f"{file} is {width}x{height}, which is not the shape of {case.stimulus.name} "
                f"({size[0]}x{size[1]}). Save each map at its picture's size."
            )
        return values


def _names(image: str) -> list[str]:
    """What a picture's map may be called, the most exact first."""
    path = PurePosixPath(image.casefold())
    names = [str(path), str(path.with_suffix("")), path.name, path.stem, slug(path.stem)]
    return list(dict.fromkeys(names))


def _index(files: Sequence[Path], root: Path) -> dict[Key, list[Path]]:
    named = defaultdict(list)
    for file in files:
        for name, task in _keys(file, root):
            named[name.casefold(), task.casefold()].append(file)
    return named


def _keys(file: Path, root: Path) -> set[Key]:
    """What a sidecar of `zoo predict` says, or else NAME, NAME.TASK or NAME.BRANCH.TASK."""
    sidecar = read_json(file.with_suffix(".json")) if file.with_suffix(".json").is_file() else {}
    if isinstance(sidecar, dict) and {"image", "task", "branch"} <= sidecar.keys():
        return {(str(sidecar["image"]), slug(str(sidecar["task"])))}
    stem = file.relative_to(root).with_suffix("").as_posix()
    name, _, task = stem.rpartition(".")
    return {(stem, ""), (name, task), (name.rpartition(".")[0], task)}


def _array(file: Path) -> np.ndarray:
    try:
        return np.asarray(np.load(file, mmap_mode="r"))
    except (OSError, ValueError, EOFError) as error:
        raise ZooError(f"{file} is not an array of numbers that NumPy saved.") from error


def _grey(file: Path) -> np.ndarray:
    with opened(file) as picture:
        if picture.mode in ("P", "RGB", "RGBA", "CMYK"):
            colours = np.asarray(picture.convert("RGB"))
            if (colours != colours[..., :1]).any():
                raise ZooError(f"{file} is in colour. Save maps as grey images, or as .npy files.")
    return load_map(file)
