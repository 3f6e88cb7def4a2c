"""ScanMatch and MultiMatch, which align two scanpaths. All pairs are aligned at once.

Arrays are [n, m, P, Q]: a step of each of P predicted paths against a step of each of Q people's.
A position or a saccade is a complex number. Neither metric counts the starting fixation.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.data.records import Scanpath
from zoo.evaluation.truth import Truth, Unavailable, durations_of

# The ScanMatch toolbox's settings: bins across and down, and the distance in bins that scores 0.
BINS, THRESHOLD = (12, 8), 3.5
SHORTEST = 3  # The fewest fixations that MultiMatch compares.
DIMENSIONS = ("shape", "direction", "length", "position", "duration")


@dataclass(frozen=True)
class Padded:
    positions: np.ndarray  # [n, P] 0 past a path's end
    durations: np.ndarray  # [n, P] NaN where unknown
    lengths: np.ndarray  # [P]

    @property
    def valid(self) -> np.ndarray:
        return np.arange(len(self.positions))[:, None] < self.lengths


@functools.lru_cache(maxsize=8)
def _padded(paths: tuple[Scanpath, ...]) -> Padded:
    lengths = np.array([len(path.points) - 1 for path in paths])
    shape = max(SHORTEST, lengths.max()), len(paths)
    padded = Padded(np.zeros(shape, complex), np.full(shape, np.nan), lengths)
    x, y = np.concatenate([path.points[1:] for path in paths]).T
    padded.positions.T[padded.valid.T] = x + 1j * y
    padded.durations.T[padded.valid.T] = durations_of(paths)
    return padded


def _distances(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """[n, P] and [m, Q] to [n, m, P, Q]."""
    return np.abs(ours[:, None, :, None] - theirs[:, None, :])


def scanmatch(paths: Sequence[Scanpath], truth: Truth) -> np.ndarray:
    """Needleman and Wunsch's alignment of the bins, with free gaps, over its greatest value."""
    ours, theirs = _padded(tuple(paths)), _padded(truth.people)
    across, down = np.divide(BINS, truth.case.stimulus.size)

    def bins(positions: np.ndarray) -> np.ndarray:
        return np.floor(positions.real * across) + 1j * np.floor(positions.imag * down)

    gains = THRESHOLD - _distances(bins(ours.positions), bins(theirs.positions))
    gains *= ours.valid[:, None, :, None] & theirs.valid[:, None, :]
    best = np.zeros((gains.shape[1] + 1, *gains.shape[2:]))
    for row in gains:
        best[1:] = np.maximum.accumulate(np.maximum(best[:-1] + row, best[1:]))
    return best[-1] / (THRESHOLD * np.maximum(ours.lengths[:, None], theirs.lengths))


def _cheapest(costs: np.ndarray) -> np.ndarray:
    """[n + 1, m + 1, P, Q] the least sum of `costs` from the first corner to each cell.

    A way moves down, right or both. Row and column 0 are a border that cannot be entered.
    """
    totals = np.full((costs.shape[0] + 1, costs.shape[1] + 1, *costs.shape[2:]), np.inf)
    totals[0, 0] = 0
    for i, (row, along) in enumerate(zip(costs, costs.cumsum(1), strict=True)):
        entered = np.minimum(totals[i, :-1], totals[i, 1:]) + row
        totals[i + 1, 1:] = np.minimum.accumulate(entered - along) + along
    return totals


def _trace(totals: np.ndarray, last_rows: np.ndarray, last_columns: np.ndarray) -> np.ndarray:
    """[2, steps, P, Q] the cells of the cheapest ways, backwards. Past its end a way is at -1."""
    down, right = (stride // totals.itemsize for stride in totals.strides[:2])
    pairs = np.arange(right).reshape(totals.shape[2:])
    moves = np.array([down + right, down, right])
    place, visited = last_rows * down + last_columns * right + pairs, []
    while (place != pairs).any():
        visited.append(place)
        choices = totals.take(place[..., None] - moves, mode="clip")
        place = np.maximum(place - moves[choices.argmin(-1)], pairs)
    return np.stack(np.divmod(np.stack(visited) // right, totals.shape[1])) - 1


def _medians(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Of `values` [D, steps, P, Q], over the steps that are `counted` and not NaN."""
    ordered = np.sort(np.where(counted, values, np.nan), 1)
    counts = np.isfinite(ordered).sum(1, keepdims=True)
    middle = np.concatenate([(counts - 1) // 2, counts // 2], 1)
    return np.take_along_axis(ordered, middle, 1).mean(1)


@functools.lru_cache(maxsize=4)
def _multimatch(
    paths: tuple[Scanpath, ...], people: tuple[Scanpath, ...], size: tuple[int, int]
) -> np.ndarray:
    """[5, P, Q] the likeness in each of `DIMENSIONS`, with no simplification of the paths."""
    ours, theirs, diagonal = _padded(paths), _padded(people), math.hypot(*size)
    our_saccades, their_saccades = (
        np.diff(ours.positions, axis=0),
        np.diff(theirs.positions, axis=0),
    )
    ends = (ours.lengths[:, None] - 1).clip(min=1), (theirs.lengths - 1).clip(min=1)
    rows, columns = _trace(_cheapest(_distances(our_saccades, their_saccades)), *ends)
    i, j = (rows, np.arange(len(paths))[:, None]), (columns, np.arange(len(people)))
    turn = np.abs(np.angle(our_saccades)[i] - np.angle(their_saccades)[j])
    our_durations, their_durations = ours.durations[i], theirs.durations[j]
    differences = [
        np.abs(our_saccades[i] - their_saccades[j]) / (2 * diagonal),
        np.minimum(turn, math.tau - turn) / math.pi,
        np.abs(np.abs(our_saccades)[i] - np.abs(their_saccades)[j]) / diagonal,
        np.abs(ours.positions[i] - theirs.positions[j]) / diagonal,
        np.abs(our_durations - their_durations) / np.maximum(our_durations, their_durations),
    ]
    long_enough = np.minimum(ours.lengths[:, None], theirs.lengths) >= SHORTEST
    return 1 - _medians(np.stack(differences), (rows >= 0) & long_enough)


def multimatch(dimension: str, paths: Sequence[Scanpath], truth: Truth) -> np.ndarray:
    likeness = _multimatch(tuple(paths), truth.people, truth.case.stimulus.size)
    if np.isnan(likeness[0]).all():
        raise Unavailable(f"no two scanpaths both have {SHORTEST} fixations")
    values = likeness[DIMENSIONS.index(dimension)]
    if np.isnan(values).all():
        raise Unavailable("the data or the model has no durations")
    return values


shape, direction, length, position, duration = (
    functools.partial(multimatch, dimension) for dimension in DIMENSIONS
)
