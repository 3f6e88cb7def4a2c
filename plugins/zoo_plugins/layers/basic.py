"""Small layers that several parts use."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Normalize(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(
        self, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD
    ) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean)[:, None, None], persistent=False)
        self.register_buffer("std", torch.tensor(std)[:, None, None], persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


def mlp(*widths: int, dropout: float = 0.0) -> nn.Sequential:
    """Linear layers at indices 0, 2, 4 and so on, with ReLU between them."""
    layers: list[nn.Module] = []
    for wide, narrow in pairwise(widths):
        relu = nn.ReLU(inplace=True)
        layers += [
            nn.Linear(wide, narrow),
            nn.Sequential(relu, nn.Dropout(dropout)) if dropout else relu,
        ]
    return nn.Sequential(*layers[:-1])


def quiet_linear(inputs: int, outputs: int) -> nn.Linear:
    """A linear layer whose output starts near zero."""
    layer = nn.Linear(inputs, outputs)
    layer.weight.data *= 0.1
    return layer


def enlarged(logits: Tensor, zoom: int) -> Tensor:
    """Finite [S, H, W] to [S, zoom·H, zoom·W], bilinearly. Products have the faster gradient."""
    if not logits.requires_grad:
        return functional.interpolate(logits[:, None], scale_factor=zoom, mode="bilinear")[:, 0]

    def weights(size: int) -> Tensor:
        places = (torch.arange(zoom * size, device=logits.device)[:, None] + 0.5) / zoom - 0.5
        cell = torch.arange(size, device=logits.device)
        return functional.normalize((1 - (places - cell).abs()).relu(), 1)

    return _resampled(logits, weights(logits.shape[1]), weights(logits.shape[2]))


def _resampled(maps: Tensor, down: Tensor, across: Tensor) -> Tensor:
    with torch.autocast(maps.device.type, enabled=False):
        return torch.bmm(down.expand(maps.shape[0], -1, -1), maps.float() @ across.T)


def pooling(size: int, bins: int, device: torch.device) -> Tensor:
    """[bins, size]: adaptive average pooling as a matrix, which any device and size can take."""
    cell, edges = torch.arange(size, device=device), torch.arange(bins + 1, device=device)[:, None]
    inside = ((cell + 1) * bins > edges[:-1] * size) & (cell * bins < edges[1:] * size)
    return inside.float() / inside.sum(1, keepdim=True)


def pooled(maps: Tensor, size: Sequence[int]) -> Tensor:
    """[S, H, W] averaged to [S, *size]."""
    down, across = (pooling(maps.shape[1 + axis], size[axis], maps.device) for axis in (0, 1))
    return _resampled(maps, down, across)


def sinusoid(positions: Tensor, width: int) -> Tensor:
    """[N] to [N, width]: sines and cosines interleaved, with base 10,000."""
    rates = 10_000.0 ** (-torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def centres(height: int, width: int, device: torch.device) -> Tensor:
    """[H·W, 2]: the x and y of each cell's centre, as fractions of the map."""
    x, y = ((torch.arange(side, device=device) + 0.5) / side for side in (width, height))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), 2).flatten(0, 1)


def is_eager_cpu(tensor: Tensor) -> bool:
    """Whether its values are at hand on a CPU, and not being traced, compiled or exported."""
    return not torch.compiler.is_compiling() and type(tensor) is Tensor and tensor.is_cpu


def tokens_of(maps: Tensor) -> Tensor:
    """[B, C, H, W] to [B, H·W, C]."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2)


def maps_of(tokens: Tensor, shape: Sequence[int]) -> Tensor:
    """[B, H·W, C] to [B, C, H, W], channels last."""
    return tokens.unflatten(1, tuple(shape)).permute(0, 3, 1, 2)


def modulate(maps: Tensor, terms: Tensor) -> Tensor:
    """FiLM: `terms` [B, 2C] scale and shift the channels of `maps` [B, C, H, W]."""
    scale, shift = terms[:, :, None, None].chunk(2, 1)
    return torch.addcmul(shift, maps, 1 + scale)


def rows(maps: Tensor, index: Tensor) -> Tensor:
    """`maps[index]` for [B, C, H, W], keeping the channels last."""
    return maps.permute(0, 2, 3, 1).index_select(0, index).permute(0, 3, 1, 2)


def isotropic(maps: Tensor) -> Tensor:
    """[2] factors from fractions of a map's width and height to one unit: the root of its area."""
    sides = torch.stack([maps.new_full((), maps.shape[i], dtype=torch.float32) for i in (-1, -2)])
    return (sides / sides.flip(0)).sqrt()
