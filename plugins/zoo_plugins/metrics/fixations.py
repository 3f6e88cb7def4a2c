"""A density against fixations. In every AUC a tie is worth half."""

import numpy as np

from zoo.density import Density
from zoo.evaluation.truth import Truth, Unavailable

FEW = 16  # Up to this many values are ranked by comparing, which is faster than sorting.


def _shares(
    density: Density, counts: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The share of the negatives that lie below each value, and that not above it.

    `counts` says how many negatives lie in each of the density's cells.
    """
    grid, counts = density.grid.ravel(), counts.ravel()
    if len(values) <= FEW:
        sides = grid < values[:, None], grid <= values[:, None]
        below, not_above = (np.einsum("ij,j->i", side, counts) for side in sides)
    else:
        order = grid.argsort()
        ranked, running = grid[order], np.concatenate([[0], counts[order].cumsum()])
        below = running[ranked.searchsorted(values)]
        not_above = running[ranked.searchsorted(values, "right")]
    return below / counts.sum(), not_above / counts.sum()


def nss(density: Density, truth: Truth) -> float:
    values, std = density.at(truth.points), density.std
    return float((values.mean() - density.mean) / std) if std else 0.0


def information_gain(density: Density, truth: Truth) -> float:
    return float(np.log2(density.at(truth.points) / truth.prior.at(truth.points)).mean())


def auc(density: Density, truth: Truth) -> float:
    """Against all pixels: what Borji's random negatives come to, without their noise."""
    return float(np.mean(_shares(density, density.areas, density.at(truth.points))))


def conditional_auc(density: Density, truth: Truth) -> float:
    """HAT's code reports (1 + AUC) / 2, and the `paper` protocol follows it."""
    return (1 + auc(density, truth)) / 2 if truth.protocol == "paper" else auc(density, truth)


def shuffled_auc(density: Density, truth: Truth) -> float:
    return float(np.mean(_shares(density, truth.elsewhere(density), density.at(truth.points))))


def auc_judd(density: Density, truth: Truth) -> float:
    """Against the unfixated pixels, with a threshold at each fixated value."""
    x, y = truth.points.astype(int).T
    fixated = density.cells(
        np.stack(np.divmod(np.unique(x * density.size[1] + y), density.size[1]), 1)
    )
    negatives = density.areas.ravel() - np.bincount(fixated, minlength=density.areas.size)
    if not negatives.any():
        raise Unavailable("every pixel is fixated")
    values, counts = np.unique(density.at(truth.points), return_counts=True)
    false_alarms = 1 - _shares(density, negatives, values)[0][::-1]
    hits = counts[::-1].cumsum() / counts.sum()
    return float(np.trapezoid([0, *hits, 1], [0, *false_alarms, 1]))
