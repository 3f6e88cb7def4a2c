"""What a batched metric is given: many true fixations, each with the density predicted for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from zoo.batch import send
from zoo.density import Density, cell_areas, cells_of
from zoo.evaluation.truth import Truth

CELLS_AT_ONCE = {"cpu": 2**17}  # What a core's cache holds. Other devices take all at once.


@dataclass(frozen=True)
class Durations:
    """Distributions are as in `zoo.model.durations`."""

    milliseconds: np.ndarray  # [N] NaN where unknown
    predicted: Tensor  # [N, K, 3]
    baseline: Tensor  # [1, 3] the one log-normal that fits the scored data


@dataclass(frozen=True)
class Fixations:
    """N fixations under S densities, on images of one size.

    For a metric on maps they are those of one case. Otherwise they may be of several images.
    """

    weights: Tensor  # [S, h, w] of any scale, on a grid no larger than the images
    state: np.ndarray  # [N] each fixation's density
    truths: Sequence[Truth]  # Their `points`, in order, are the fixations.
    durations: Durations | None = None  # Where the data has them and the model predicts them.

    @cached_property
    def points(self) -> np.ndarray:
        """[N, 2] in pixels."""
        return np.concatenate([truth.points for truth in self.truths])

    @cached_property
    def values(self) -> Tensor:
        """[N] the densities at the fixations, as multiples of the uniform one."""
        return self._fixated / self._means[self._states]

    @cached_property
    def prior(self) -> Tensor:
        """[N] the prior's `values`."""
        probabilities = np.concatenate([truth.prior.at(truth.points) for truth in self.truths])
        return self.tensor(probabilities * self.pixels)

    @cached_property
    def std(self) -> Tensor:
        """[N] the standard deviation over pixels, in the same unit: 0 for a constant density."""
        pieces = zip(self._grids.split(self._rows), self._means.split(self._rows), strict=True)
        squares = [(grids - means[:, None]).square_() @ self._areas for grids, means in pieces]
        std = (torch.cat(squares) / self.pixels).sqrt() / self._means
        rounding = 1000 * torch.finfo(std.dtype).eps
        return std.where(std > rounding, 0)[self._states]

    @cached_property
    def rank(self) -> Tensor:
        """[N] the share of all pixels that have a lower value. A tie is worth half."""
        return self._share(self._areas, ties=True)

    def rank_among(self, counts: np.ndarray) -> Tensor:
        """As `rank`, where `counts` [h, w] says how many negatives lie in each cell."""
        return self._share(self.tensor(counts.ravel()), ties=True)

    def below(self) -> Tensor:
        """As `rank`, where a tie is worth nothing."""
        return self._share(self._areas, ties=False)

    @property
    def pixels(self) -> int:
        return self._size[0] * self._size[1]

    def density(self, state: int) -> Density:
        return Density(self.weights[state].cpu().numpy(), self._size)

    def tensor(self, array: np.ndarray) -> Tensor:
        """`array` on the densities' device, in their precision."""
        return send(torch.from_numpy(array).to(self.weights.dtype), self.weights.device)

    @property
    def _size(self) -> tuple[int, int]:
        return self.truths[0].case.stimulus.size

    @property
    def _shape(self) -> tuple[int, int]:
        return self.weights.shape[1], self.weights.shape[2]

    @cached_property
    def _states(self) -> Tensor:
        return send(torch.from_numpy(self.state), self.weights.device)

    @cached_property
    def _areas(self) -> Tensor:
        return self.tensor(cell_areas(self._size, self._shape).ravel())

    @property
    def _grids(self) -> Tensor:
        return self.weights.flatten(1)

    @property
    def _rows(self) -> int:
        """How many grids to work on at a time."""
        everything = len(self._areas) * max(len(self.state), len(self.weights))
        return max(1, CELLS_AT_ONCE.get(self.weights.device.type, everything) // len(self._areas))

    @cached_property
    def _means(self) -> Tensor:
        return self._grids @ self._areas / self.pixels

    @cached_property
    def _fixated(self) -> Tensor:
        cells = cells_of(self.points, self._size, self._shape)
        return self._grids[self._states, send(torch.from_numpy(cells), self.weights.device)]

    def _share(self, counts: Tensor, ties: bool) -> Tensor:
        """Many densities with a few fixations each are compared. One with many is sorted."""
        if len(self.weights) == 1:
            order, first, last = self._sorted
            running = torch.nn.functional.pad(counts[order].cumsum(0), (1, 0))
            return (running[first] + running[last if ties else first]) / (2 * running[-1])
        sums = []
        pieces = zip(self._states.split(self._rows), self._fixated.split(self._rows), strict=True)
        for states, values in pieces:
            margins = self._grids.index_select(0, states).sub_(values[:, None])
            sums.append((margins.sign_() if ties else margins.lt_(0)) @ counts)
        means = torch.cat(sums) / counts.sum()
        return (1 - means) / 2 if ties else means

    @cached_property
    def _sorted(self) -> tuple[Tensor, Tensor, Tensor]:
        """The one density's cells in order, and where each fixation's ties begin and end in it."""
        ranked, order = self._grids[0].sort()
        first, last = (torch.searchsorted(ranked, self._fixated, side=s) for s in ("left", "right"))
        return order, first, last
