"""Multi-head attention, and the post-norm layer around it."""

from itertools import repeat

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.errors import ZooError
from zoo_plugins.layers.basic import is_eager_cpu, mlp

MOST_SCORES = 2_000_000  # Attention scores held at once on a CPU.
CACHED_SCORES = 500_000  # A batch is cut into parts of about so many, which stay in its cache.


def check_heads(width: int, heads: int, multiple: int = 1) -> None:
    if width % heads or width % multiple:
        divisors = f"{heads} heads" + (f" and by {multiple}" if multiple > 1 else "")
        raise ZooError(f"A width of {width} must be divisible by its {divisors}.")


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    heads: int,
    valid: Tensor | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """Multi-head attention on [B, N, D]. `valid` [B, N] is false for keys that are padding."""
    query, key, value = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (query, key, value))
    mask = None if valid is None else valid[:, None, None]
    slow_kernel = is_eager_cpu(query) and (query.dtype != torch.float32 or dropout)
    if slow_kernel and query.shape[2] * key.shape[2] <= MOST_SCORES:
        mixed = _by_products(query, key, value, mask, dropout)
    else:
        mixed = functional.scaled_dot_product_attention(query, key, value, mask, dropout)
    return mixed.transpose(1, 2).flatten(2)


def _by_products(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout: float
) -> Tensor:
    """On [B, heads, N, d], in parts that stay in a CPU's cache.

    In bfloat16 or with dropout, that is up to four times as fast there as torch's kernel.
    """
    batch, heads, count, width = query.shape
    each = count * key.shape[2]
    rows = min(batch, max(1, CACHED_SCORES // (heads * each)))
    together = max(1, MOST_SCORES // (rows * each))

    def mixed(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        scores = (query * width**-0.5) @ key.mT
        weights = (scores if mask is None else scores.add_(mask.to(key.dtype).log())).softmax(-1)
        return (functional.dropout(weights, dropout) if dropout else weights) @ value

    masks, parts = repeat(None) if mask is None else mask.split(rows), []
    for *some, own in zip(*(x.split(rows) for x in (query, key, value)), masks, strict=False):
        by_heads = map(mixed, *(x.split(together, 1) for x in some), repeat(own))
        parts.append(_joined([part.transpose(1, 2) for part in by_heads], 2))
    return _joined(parts, 0).transpose(1, 2)


def _joined(parts: list[Tensor], axis: int) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, axis)


class PostNorm(nn.Module):
    """What follows attention in a post-norm layer: add and norm, feed forward, add and norm."""

    def __init__(self, width: int, feedforward: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.out = nn.Linear(width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed = mlp(width, feedforward, width, dropout=dropout)
        self.drop = nn.Dropout(dropout)

    def forward(self, tokens: Tensor, attended: Tensor) -> Tensor:
        return self.add(tokens, self.out(attended))

    def add(self, tokens: Tensor, change: Tensor) -> Tensor:
        """All that follows the output projection."""
        tokens = self.norm1(tokens.to(change.dtype) + self.drop(change))
        # With more dimensions, the ReLU would write in a view, whose gradient is three copies.
        fed = self.feed(tokens.flatten(0, -2)).view_as(tokens)
        return self.norm2(tokens + self.drop(fed))
