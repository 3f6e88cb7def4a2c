import numpy as np

from zoo.density import Density
from zoo.evaluation.truth import Truth


def peak_distance(density: Density, truth: Truth) -> float:
    """The distance between the two maps' peaks, as a share of the diagonal."""
    peaks = [np.unravel_index(x.argmax(), x.shape) for x in (truth.beside_map(density), truth.map)]
    return float(np.hypot(*np.subtract(*peaks)) / np.hypot(*truth.map.shape))
