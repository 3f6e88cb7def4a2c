"""The density that a saliency map stands for, when the map is not one itself.

Its logarithm is a rising, piecewise linear function of the map plus a multiple of the prior's
logarithm, and those few numbers are the ones that make other images' fixations most likely.
"""

import functools
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from zoo.data.priors import Prior, smoothed
from zoo.data.records import Case, by_image
from zoo.density import Density

# Where the slope may change, between the map's least value and its greatest. They crowd towards
# the least, so that a map and any power of it come to about the same density.
KNOTS = np.array([0, 4**-5, 4**-4, 4**-3, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1])
PRIOR_ALONE = np.array([*np.zeros(len(KNOTS) - 1), 1])
MOST_IMAGES = 60
GROUPS = 5

# A case's maps, each with the fixations [N, 2] that it predicts.
Examples = Callable[[Case], Iterable[tuple[Density, np.ndarray]]]


def _terms(saliency: Density, prior: Density) -> np.ndarray:
    """[F, h, w] on the prior's grid: a ramp from each knot to the next, and the prior's log."""
    values = saliency.resized(prior.grid.shape)
    scaled = (values - values.min()) / np.ptp(values) if saliency.std else np.zeros_like(values)
    ramps = ((scaled - KNOTS[:-1, None, None]) / np.diff(KNOTS)[:, None, None]).clip(0, 1)
    return np.concatenate([ramps, np.log(prior.grid / prior.mean)[None]]).astype(np.float32)


@dataclass(frozen=True)
class Evidence:
    """What the likelihood of some fixations under one map depends on."""

    count: int
    fixated: np.ndarray  # [F] the terms, summed over the fixations
    anywhere: np.ndarray  # [F, cells] the terms at every other row and column

    @classmethod
    def of(cls, saliency: Density, prior: Density, points: np.ndarray) -> "Evidence":
        terms = _terms(saliency, prior)
        fixated = terms.reshape(len(terms), -1)[:, prior.cells(points)].sum(1)
        return cls(len(points), fixated, terms[:, ::2, ::2].reshape(len(terms), -1))


def _fit(evidence: Sequence[Evidence]) -> np.ndarray:
    """A weak pull towards the prior alone keeps the weights finite where evidence is scarce."""
    from scipy.optimize import minimize

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = weights - PRIOR_ALONE
        total = (gradient**2).sum() / 2
        for each in evidence:
            logs = np.einsum("f,fc->c", weights.astype(np.float32), each.anywhere)
            shares = np.exp(logs - logs.max())
            mass = shares.sum(dtype=np.float64)
            total += each.count * (np.log(mass) + logs.max()) - (weights * each.fixated).sum()
            expected = np.einsum("c,fc->f", shares, each.anywhere) / mass
            gradient += each.count * expected - each.fixated
        return total, gradient

    bounds = [*[(0, None)] * (len(KNOTS) - 1), (None, None)]
    found = minimize(cost, PRIOR_ALONE, method="L-BFGS-B", jac=True, bounds=bounds, tol=1e-6)
    return np.asarray(found.x)


class Calibration:
    """Fitted on up to `MOST_IMAGES` of `cases`, and never on the image that it is applied to.

    An image among those gets the fit that leaves out its fifth of them.
    """

    def __init__(self, cases: Iterable[Case], prior: Prior, examples: Examples) -> None:
        images = by_image(case for case in cases if len(case.fixations()))
        self.images = sorted(images, key=lambda image: image[0].stimulus.digest)[:MOST_IMAGES]
        self.prior, self.examples = prior, examples
        self._groups = {im[0].stimulus.digest: n % GROUPS for n, im in enumerate(self.images)}
        self._weights = functools.cache(self._fit_without)
        self._fitting = threading.Lock()

    def density(self, case: Case, saliency: Density, prior: Density) -> Density:
        with self._fitting:
            weights = self._weights(self._groups.get(case.stimulus.digest))
        logs = np.einsum("f,fij->ij", weights, _terms(saliency, prior))
        return Density(smoothed(np.exp(logs - logs.max())), saliency.size)

    def _fit_without(self, group: int | None) -> np.ndarray:
        return _fit([each for own, each in self._evidence if own != group])

    @functools.cached_property
    def _evidence(self) -> list[tuple[int, Evidence]]:
        """One case of each image: their tasks take turns."""
        found = []
        for number, image in enumerate(self.images):
            case = image[number % len(image)]
            prior, group = self.prior.density(case), self._groups[case.stimulus.digest]
            found += [(group, Evidence.of(m, prior, points)) for m, points in self.examples(case)]
        return found
