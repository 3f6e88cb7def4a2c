"""What a batched metric is given: many true fixations, each with the density predicted for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from zoo.density import Density, cell_areas, cells_of
from zoo.evaluation.truth import Truth

CELLS_AT_ONCE = {"cpu": 2**18}  # What a core's cache holds. Other devices take all at once.


@dataclass(frozen=True)
class Ranks:
    """The share of some negatives that lie below each fixation's value, and that not above it."""

    below: Tensor
    not_above: Tensor

    @property
    def auc(self) -> Tensor:
        """A tie is worth half."""
        return (self.below + self.not_above) / 2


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
    def relative(self) -> Tensor:
        """[S, h * w] the densities, as multiples of the uniform one."""
        weights = self.weights.flatten(1)
        return weights * (self.pixels / (weights @ self._areas))[:, None]

    @cached_property
    def values(self) -> Tensor:
        """[N] `relative` at the fixations."""
        cells = cells_of(self.points, self._size, self._shape)
        return self.relative[self._states, torch.from_numpy(cells).to(self.weights.device)]

    @cached_property
    def prior(self) -> Tensor:
        """[N] the prior's `values`."""
        probabilities = np.concatenate([truth.prior.at(truth.points) for truth in self.truths])
        return self.tensor(probabilities * self.pixels)

    @cached_property
    def std(self) -> Tensor:
        """[N] the standard deviation of `relative` over pixels: exactly 0 where it is constant."""
        std = ((self.relative - 1).square_() @ self._areas / self.pixels).sqrt()
        rounding = 1000 * torch.finfo(std.dtype).eps
        return std.where(std > rounding, 0)[self._states]

    @cached_property
    def ranks(self) -> Ranks:
        """Among all pixels."""
        return self._ranks(self._areas)

    def ranks_among(self, counts: np.ndarray) -> Ranks:
        """`counts` [h, w] says how many negatives lie in each cell."""
        return self._ranks(self.tensor(counts.ravel()))

    @property
    def pixels(self) -> int:
        return self._size[0] * self._size[1]

    def density(self, state: int) -> Density:
        return Density(self.weights[state].cpu().numpy(), self._size)

    def tensor(self, array: np.ndarray) -> Tensor:
        """`array` on the densities' device, in their precision."""
        return torch.from_numpy(array).to(self.weights.dtype).to(self.weights.device)

    @property
    def _size(self) -> tuple[int, int]:
        return self.truths[0].case.stimulus.size

    @property
    def _shape(self) -> tuple[int, int]:
        return self.weights.shape[1], self.weights.shape[2]

    @cached_property
    def _states(self) -> Tensor:
        return torch.from_numpy(self.state).to(self.weights.device)

    @cached_property
    def _areas(self) -> Tensor:
        return self.tensor(cell_areas(self._size, self._shape).ravel())

    def _ranks(self, counts: Tensor) -> Ranks:
        sums = self._by_search(counts) if len(self.weights) == 1 else self._by_comparison(counts)
        return Ranks(*(sums / counts.sum()))

    def _by_comparison(self, counts: Tensor) -> Tensor:
        """[2, N], for many densities with a few fixations each."""
        budget = CELLS_AT_ONCE.get(counts.device.type, len(counts) * len(self.state))
        rows, sums = max(1, budget // len(counts)), []
        for states, values in zip(self._states.split(rows), self.values.split(rows), strict=True):
            margins = self.relative.index_select(0, states).sub_(values[:, None])
            not_above = margins.le(0).to(counts.dtype) @ counts
            sums.append(torch.stack([margins.lt_(0) @ counts, not_above]))
        return torch.cat(sums, 1)

    def _by_search(self, counts: Tensor) -> Tensor:
        """[2, N], for one density with many fixations."""
        order, below, not_above = self._sorted
        running = torch.nn.functional.pad(counts[order].cumsum(0), (1, 0))
        return torch.stack([running[below], running[not_above]])

    @cached_property
    def _sorted(self) -> tuple[Tensor, Tensor, Tensor]:
        """The one density's cells in order, and where each value's ties begin and end in it."""
        ranked, order = self.relative[0].sort()
        below, not_above = (
            torch.searchsorted(ranked, self.values, side=side) for side in ("left", "right")
        )
        return order, below, not_above
