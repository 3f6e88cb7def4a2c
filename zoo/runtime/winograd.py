"""A 3×3 convolution in a quarter of the multiplications: Winograd's F(4×4, 3×3), for a CPU.

Tiles and kernels are read as polynomials, which are multiplied at six points on each axis. That
needs the digits of float32.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

POINTS = (0, 1, -1, 0.5, -2)  # And infinity.
TILE, REACH = 4, 6
# Moving the tiles pays from so many channels, and reading the larger kernels from so many pixels.
FEWEST_CHANNELS, FEWEST_PIXELS = 128, 512


def _at_points(terms: int) -> np.ndarray:
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])


OF_INPUT, OF_KERNEL, TO_OUTPUT = (
    np.kron(matrix, matrix).astype(np.float32)
    for matrix in (np.linalg.inv(_at_points(REACH)).T, _at_points(3), _at_points(TILE).T)
)


def suits(conv: nn.Conv2d, maps: Tensor) -> bool:
    """Whether `convolve` gives `conv(maps)`, and sooner."""
    form = (conv.kernel_size, conv.padding, conv.stride, conv.dilation, conv.groups)
    return (
        form == ((3, 3), (1, 1), (1, 1), (1, 1), 1)
        and conv.weight.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and min(conv.in_channels, conv.out_channels) >= FEWEST_CHANNELS
        and maps.shape[-2] * maps.shape[-1] >= FEWEST_PIXELS
    )


def kernels_of(conv: nn.Conv2d) -> Tensor:
    """[36, C, D]."""
    taps = conv.weight.permute(2, 3, 1, 0).reshape(9, -1)
    return (torch.from_numpy(OF_KERNEL) @ taps).view(REACH**2, conv.in_channels, -1)


def convolve(maps: Tensor, kernels: Tensor, bias: Tensor | None = None) -> Tensor:
    """[B, C, H, W] to [B, D, H, W], channels last."""
    _, channels, height, width = maps.shape
    margins = (0, 0, 1, 1 + -width % TILE, 1, 1 + -height % TILE)
    padded = functional.pad(maps.permute(0, 2, 3, 1), margins)
    cells = torch.arange(padded.numel() // channels).view(padded.shape[:3])
    tiles = cells.unfold(1, REACH, TILE).unfold(2, REACH, TILE).permute(3, 4, 0, 1, 2)
    inputs = padded.flatten(0, 2).index_select(0, tiles.flatten()).view(REACH**2, -1)
    products = (torch.from_numpy(OF_INPUT) @ inputs).view(REACH**2, -1, channels) @ kernels
    outputs = torch.from_numpy(TO_OUTPUT) @ products.flatten(1)
    outputs = outputs.view(TILE, TILE, *tiles.shape[2:], -1).permute(2, 3, 0, 4, 1, 5)
    joined = outputs.flatten(3, 4).flatten(1, 2)[:, :height, :width]
    return (joined.contiguous() if bias is None else joined + bias).permute(0, 3, 1, 2)
