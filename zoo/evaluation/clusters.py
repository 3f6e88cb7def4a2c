"""The clusters of people's fixations that the sequence score spells scanpaths with."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

FACTORS = (0.2, 0.5, 0.8, 1.0, 1.2, 1.5, 1.8)
QUANTILE = 0.3
MAX_SEEDS = 512  # Beyond this many fixations, evenly spaced ones seed the search.


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return cdist(points, centres, "sqeuclidean").argmin(1)


def _seeds(points: np.ndarray) -> np.ndarray:
    return points[:: -(-len(points) // MAX_SEEDS)]


def estimate_bandwidth(points: np.ndarray) -> float:
    """The mean distance within which a point finds 30% of all points, itself included."""
    rank = max(1, int(len(points) * QUANTILE)) - 1
    return float(np.partition(cdist(_seeds(points), points), rank, axis=1)[:, rank].mean())


def mean_shift(points: np.ndarray, bandwidth: float) -> np.ndarray:
    """The modes under a flat kernel. All seeds move at once, and those that meet become one."""
    modes = _seeds(points) @ np.array([1, 1j])
    spots = points @ np.array([1, 1j])
    for _ in range(300):
        modes = np.unique(modes)
        near = cdist(np.stack([modes.real, modes.imag], 1), points) <= bandwidth
        support = near.sum(1)
        before, modes = modes, np.einsum("ij,j->i", near, spots) / np.maximum(support, 1)
        if np.abs(modes - before).max() <= 1e-3 * bandwidth:
            break
    kept: list[complex] = []
    for mode in modes[np.lexsort((modes.imag, modes.real, support))[::-1]].tolist():
        if all(abs(mode - other) > bandwidth for other in kept):
            kept.append(mode)
    return np.stack([np.real(kept), np.imag(kept)], 1)


def cluster_centres(paths: Sequence[np.ndarray]) -> np.ndarray:
    """The clustering with most moves between clusters, less those within, for each cluster."""
    points = np.concatenate(paths)
    owner = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    is_move = owner[1:] == owner[:-1]

    def merit(centres: np.ndarray) -> float:
        labels = nearest(points, centres)
        between = (labels[1:] != labels[:-1])[is_move]
        return (2 * between.sum() - len(between)) / len(centres)

    bandwidth = max(estimate_bandwidth(points), 1e-6)
    return max((mean_shift(points, bandwidth * factor) for factor in FACTORS), key=merit)
