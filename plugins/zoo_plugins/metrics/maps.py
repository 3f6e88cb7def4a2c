"""A density against people's map, at the map's own size."""

import numpy as np

from zoo.density import Density
from zoo.evaluation.truth import Truth

EPSILON = 2.2204e-16  # As in the MIT/Tübingen benchmark.


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.einsum("ij,ij", first, second))


def cc(density: Density, truth: Truth) -> float:
    """Pearson's correlation: 0 if either map is constant."""
    predicted, actual = (x - 1 / x.size for x in (truth.beside_map(density), truth.map))
    spread = (_dot(predicted, predicted) * _dot(actual, actual)) ** 0.5
    return _dot(predicted, actual) / spread if density.std and spread else 0.0


def kl(density: Density, truth: Truth) -> float:
    ratio = truth.map / (truth.beside_map(density) + EPSILON)
    return _dot(truth.map, np.log(EPSILON + ratio))


def sim(density: Density, truth: Truth) -> float:
    return float(np.minimum(truth.beside_map(density), truth.map).sum())
