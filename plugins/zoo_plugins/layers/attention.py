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


def _kernel_is_slow(query: Tensor, dropout: float) -> bool:
    """Whether plain products that stay in a CPU's cache beat torch's, by up to four times."""
    return is_eager_cpu(query) and (query.dtype != torch.float32 or dropout > 0)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    scale: float,
    valid: Tensor | None,
    dropout: float = 0.0,
) -> Tensor:
    """On [B, heads, N, d]. `valid` [B, N] is false for keys that are padding."""
    mask, each = None if valid is None else valid[:, None, None], query.shape[2] * key.shape[2]
    if not _kernel_is_slow(query, dropout) or each > MOST_SCORES:
        return functional.scaled_dot_product_attention(
            query, key, value, mask, dropout, scale=scale
        )
    bias = None if mask is None else mask.to(key.dtype).log()

    def mixed(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        scores = (query * scale) @ key.mT
        weights = (scores if bias is None else scores.add_(bias)).softmax(-1)
        return (functional.dropout(weights, dropout) if dropout else weights) @ value

    heads = max(1, MOST_SCORES // (each * len(query)))
    if heads >= query.shape[1]:
        return mixed(query, key, value)
    return torch.cat(list(map(mixed, *(x.split(heads, 1) for x in (query, key, value)))), 1)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    heads: int,
    valid: Tensor | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """Multi-head attention on [B, N, D]."""
    rows = query.shape[0]
    if _kernel_is_slow(query, dropout):
        rows = max(1, CACHED_SCORES // (heads * query.shape[1] * key.shape[1]))
    if rows < query.shape[0]:
        parts = zip(query.split(rows), key.split(rows), value.split(rows), strict=True)
        masks = repeat(None) if valid is None else valid.split(rows)
        return torch.cat(
            [attend(*part, heads, mask, dropout) for part, mask in zip(parts, masks, strict=False)]
        )
    query, key, value = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (query, key, value))
    mixed = attention(query, key, value, query.shape[3] ** -0.5, valid, dropout)
    return mixed.transpose(1, 2).flatten(2)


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
