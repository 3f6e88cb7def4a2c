"""Reading the fields of a published dataset's records."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import ZooError, brief


def paired(xs: Any, ys: Any, dropped: Counter[str]) -> np.ndarray:
    """[n, 2] from two lists. What one has beyond the other's end is dropped and counted."""
    x, y = (np.atleast_1d(np.array(values, np.float64)).ravel() for values in (xs, ys))
    length = min(len(x), len(y))
    dropped["x and y of unequal length"] += max(len(x), len(y)) - length
    return np.stack([x[:length], y[:length]], 1)


def one_each(durations: Any, points: np.ndarray, dropped: Counter[str]) -> np.ndarray | None:
    """A duration for each of `points`. A list of another length is not used, and is counted."""
    if durations is None:
        return None
    values = np.array(durations, np.float64).ravel()
    if len(values) != len(points):
        dropped["durations of a scanpath that has more or fewer fixations"] += 1
        return None
    return np.where(values > 0, values, np.nan)


@contextmanager
def fields_of(path: Path) -> Iterator[None]:
    """Name the file when its records lack a field, or hold the wrong kind of value."""
    try:
        yield
    except KeyError as error:
        raise ZooError(f"{path} lacks the field, or has the unknown value, {error}.") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise ZooError(f"{path} does not have the published form: {brief(error)}") from error
