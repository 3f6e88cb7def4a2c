"""What the datasets that were published as MATLAB files share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zoo.errors import ZooError, brief


def data_folder(path: Path, file: Path) -> Path:
    """Where `file` lies: in `path` itself, or in `data/` if that is a copy of the repository."""
    return path if (path / file).is_file() else path / "data"


@contextmanager
def variable(file: Path, name: str, simplify: bool = False) -> Iterator[Any]:
    """One variable of the file. What goes wrong inside the block names the file."""
    from scipy.io import loadmat

    try:
        yield loadmat(file, simplify_cells=simplify)[name]
    except Exception as error:  # A damaged file raises errors of many kinds in SciPy.
        raise ZooError(f"{file} does not have the published form: {brief(error)}") from error
