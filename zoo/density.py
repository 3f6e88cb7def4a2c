"""A probability for each pixel of an image, held on a coarser grid.

Every pixel takes the value of the cell that holds its centre. So any statistic of the full-size
density can be had exactly from the grid, with each cell weighted by its number of pixels.
"""

import functools

import numpy as np
from PIL import Image


@functools.lru_cache(maxsize=256)
def _cell_of_pixel(pixels: int, cells: int) -> np.ndarray:
    return (2 * np.arange(pixels) + 1) * cells // (2 * pixels)


@functools.lru_cache(maxsize=64)
def _areas(size: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    rows = np.bincount(_cell_of_pixel(size[1], shape[0]), minlength=shape[0])
    columns = np.bincount(_cell_of_pixel(size[0], shape[1]), minlength=shape[1])
    return np.outer(rows, columns).astype(np.float64)


class Density:
    """`weights` [h, w] of any scale, spread over an image of `size` (width, height)."""

    def __init__(self, weights: np.ndarray, size: tuple[int, int]) -> None:
        height, width = weights.shape
        if width > size[0] or height > size[1]:
            smaller = min(width, size[0]), min(height, size[1])
            picture = Image.fromarray(weights.astype(np.float32))
            weights = np.asarray(picture.resize(smaller, Image.Resampling.BOX))
        self.size = size
        self.areas = _areas(size, weights.shape)  # [h, w] pixels in each cell
        grid = weights.astype(np.float64)
        self.grid = grid / np.einsum("ij,ij", grid, self.areas)  # [h, w] one pixel's probability

    @property
    def mean(self) -> float:
        return 1 / (self.size[0] * self.size[1])

    @property
    def std(self) -> float:
        """The standard deviation over pixels: exactly 0 for a constant density."""
        centred = self.grid - self.mean
        std = float(np.sqrt(np.einsum("ij,ij,ij", centred, centred, self.areas) * self.mean))
        return std if std > 1e-9 * self.mean else 0.0

    def cells(self, points: np.ndarray) -> np.ndarray:
        """The flat grid index of each of `points` [N, 2], in pixels."""
        x, y = points.astype(int).T
        height, width = self.grid.shape
        rows = _cell_of_pixel(self.size[1], height)
        columns = _cell_of_pixel(self.size[0], width)
        return rows[y] * width + columns[x]

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.grid.ravel()[self.cells(points)]

    def pixels(self, dtype: type = np.float32) -> np.ndarray:
        """[height, width], summing to 1."""
        height, width = self.grid.shape
        wide: np.ndarray = self.grid.astype(dtype)[:, _cell_of_pixel(self.size[0], width)]
        return wide[_cell_of_pixel(self.size[1], height)]


def blur(
    points: np.ndarray, size: tuple[int, int], shape: tuple[int, int], sigma: float
) -> np.ndarray:
    """Gaussians around `points` [N, 2] of an image, summed on a grid of `shape` (rows, columns).

    `sigma` is a fraction of the image's width.
    """

    def profile(axis: int, cells: int) -> np.ndarray:
        centres = (np.arange(cells) + 0.5) * size[axis] / cells
        distance = (centres - points[:, axis, None]) / (sigma * size[0])
        return np.exp(-0.5 * np.minimum(distance**2, 200))

    # Not a matrix product: NumPy's BLAS threads would spin on, and take a core from torch's.
    return np.einsum("ni,nj->ij", profile(1, shape[0]), profile(0, shape[1]))
