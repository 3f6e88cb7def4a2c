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


@functools.lru_cache(maxsize=256)
def _edges(pixels: int, cells: int) -> np.ndarray:
    """[cells + 1] the pixel at which each cell begins, and where the last one ends."""
    return _cell_of_pixel(pixels, cells).searchsorted(np.arange(cells + 1))


@functools.lru_cache(maxsize=16)
def _overlaps(pixels: int, cells: int, parts: int) -> np.ndarray:
    """[parts, cells] how many pixels each cell shares with each of some equal parts of a side."""
    ours, theirs = _edges(pixels, cells), np.linspace(0, pixels, parts + 1)[:, None]
    return (np.minimum(ours[1:], theirs[1:]) - np.maximum(ours[:-1], theirs[:-1])).clip(min=0)


@functools.lru_cache(maxsize=16)
def cell_areas(size: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    """The number of pixels in each cell of a grid of `shape` (rows, columns)."""
    rows, columns = np.diff(_edges(size[1], shape[0])), np.diff(_edges(size[0], shape[1]))
    return np.outer(rows, columns).astype(np.float64)


def cells_of(points: np.ndarray, size: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    """The flat grid index of each of `points` [N, 2], in pixels."""
    x, y = points.astype(int).T
    return _cell_of_pixel(size[1], shape[0])[y] * shape[1] + _cell_of_pixel(size[0], shape[1])[x]


def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A matrix product by torch. NumPy's own threads would spin on, and take a core from it."""
    import torch

    return (torch.from_numpy(first) @ torch.from_numpy(second)).numpy()


class Density:
    """`weights` [h, w] of any scale, spread over an image of `size` (width, height)."""

    def __init__(self, weights: np.ndarray, size: tuple[int, int]) -> None:
        height, width = weights.shape
        if width > size[0] or height > size[1]:
            smaller = min(width, size[0]), min(height, size[1])
            picture = Image.fromarray(weights.astype(np.float32))
            weights = np.asarray(picture.resize(smaller, Image.Resampling.BOX))
        self.size = size
        self.areas = cell_areas(size, weights.shape)  # [h, w] pixels in each cell
        grid = weights.astype(np.float64)
        self.grid = grid / np.einsum("ij,ij", grid, self.areas)  # [h, w] one pixel's probability

    @property
    def mean(self) -> float:
        return 1 / (self.size[0] * self.size[1])

    @functools.cached_property
    def std(self) -> float:
        """The standard deviation over pixels: exactly 0 for a constant density."""
        centred = self.grid - self.mean
        std = float(np.sqrt(np.einsum("ij,ij,ij", centred, centred, self.areas) * self.mean))
        return std if std > 1e-9 * self.mean else 0.0

    def cells(self, points: np.ndarray) -> np.ndarray:
        """The flat grid index of each of `points` [N, 2], in pixels."""
        return cells_of(points, self.size, self.grid.shape)

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.grid.ravel()[self.cells(points)]

    def pixels(self, dtype: type = np.float32) -> np.ndarray:
        """[height, width], summing to 1."""
        height, width = self.grid.shape
        wide: np.ndarray = self.grid.astype(dtype)[:, _cell_of_pixel(self.size[0], width)]
        return wide[_cell_of_pixel(self.size[1], height)]

    def resized(self, shape: tuple[int, int]) -> np.ndarray:
        """The probability of each of `shape` (rows, columns) equal parts of the image."""
        if shape == self.size[::-1]:
            return self.pixels(np.float64)
        down = _overlaps(self.size[1], self.grid.shape[0], shape[0])
        across = _overlaps(self.size[0], self.grid.shape[1], shape[1])
        return product(product(down, self.grid), across.T)

    def sample(self, uniform: np.ndarray) -> np.ndarray:
        """Independent points [N, 2], from numbers in [0, 1): the same on any grid that holds it."""
        masses = self.grid * self.areas
        height, width = masses.shape
        by_row = np.broadcast_to(masses.sum(1), (len(uniform), height))
        rows, y = _quantiles(by_row, _edges(self.size[1], height), uniform[:, 1])
        _, x = _quantiles(masses[rows], _edges(self.size[0], width), uniform[:, 0])
        return np.stack([x, y], 1)


def _quantiles(
    masses: np.ndarray, edges: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cell, and the pixel, at which each row of `masses` [N, cells] passes its share."""
    running, rows = masses.cumsum(1), np.arange(len(masses))
    wanted = shares * running[:, -1]
    cells = (running[:, :-1] <= wanted[:, None]).sum(1)
    remaining = (running[rows, cells] - wanted) / masses[rows, cells]
    pixels = np.floor(edges[cells + 1] - remaining * np.diff(edges)[cells])
    return cells, pixels.clip(edges[cells], edges[cells + 1] - 1)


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

    return product(profile(1, shape[0]).T, profile(0, shape[1]))
