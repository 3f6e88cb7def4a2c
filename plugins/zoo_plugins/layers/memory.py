"""The post-norm layers of HAT's working memory, in forms that repeat no work between states.

The memory is an image's n peripheral tokens, then a state's L foveal ones. `marks` go into queries
and keys only. In subscripts, b is an image, s a state, h a head, and d and c are channels.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, einsum, nn

from zoo_plugins.layers.attention import PostNorm, attend


class Attention(nn.Module):
    """One layer's weights."""

    def __init__(self, width: int, heads: int, feedforward: int) -> None:
        super().__init__()
        self.heads, self.scale = heads, (width // heads) ** -0.5
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        for layer in (self.query, self.key, self.value):
            nn.init.xavier_uniform_(layer.weight, 0.5**0.5)
            nn.init.zeros_(layer.bias)
        self.key.register_parameter("bias", None)  # It would add the same to every score.
        self.after = PostNorm(width, feedforward)

    def project(self, tokens: Tensor, marks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        marked = tokens + marks
        return self.query(marked), self.key(marked), self.value(tokens)


class MemoryLayer(Attention):
    """Self-attention over the memory [S, n + L, D]."""

    def forward(self, tokens: Tensor, marks: Tensor, valid: Tensor | None) -> Tensor:
        return self.after(tokens, attend(*self.project(tokens, marks), self.heads, valid))


@dataclass(frozen=True)
class Periphery:
    """The peripheral tokens of B images, and what their attention to one another gives."""

    tokens: Tensor  # [B, n, D]
    query: Tensor  # [B, n, h, d], scaled
    key: Tensor  # [B, n, h, d]
    value: Tensor  # [B, n, h, d]
    log_mass: Tensor  # [B, h, n] the logarithm of each softmax's denominator
    change: Tensor  # [n, B, h, D] each head's output, projected


class FirstLayer(Attention):
    """Equal to a `MemoryLayer` where all the states of an image have the same periphery.

    Its attention to itself is computed once, and each state weighs that against its own tokens.
    """

    def prepare(self, tokens: Tensor, marks: Tensor) -> Periphery:
        query, key, value = self._by_head(tokens, marks)
        scores = einsum("bnhd,bmhd->bhnm", query, key).float()
        read = einsum("bhnm,bmhd->nbhd", scores.softmax(3).to(value.dtype), value)
        return Periphery(
            tokens, query, key, value, scores.logsumexp(3), self._out(read).contiguous()
        )

    def forward(
        self, shared: Periphery, foveal: Tensor, marks: Tensor, image: Tensor, valid: Tensor
    ) -> Tensor:
        """`foveal` [S, L, D], of which `valid` [S, L] are not padding, to the whole memory."""
        query, key, value = self._by_head(foveal, marks)
        own = torch.arange(shared.tokens.shape[0], device=image.device) == image[:, None]
        own, padding = own.to(foveal.dtype), valid.float().log()

        def spread(x: Tensor) -> Tensor:
            """[S, ...] to [S, B, ...], zero but for the state's image: no image is copied."""
            return x[:, None] * own.view(*own.shape, *[1] * (x.ndim - 1))

        # The periphery reads itself, as one token of that mass, and the foveal tokens.
        scores = einsum("sblhd,bnhd->shln", spread(key), shared.query) + padding[:, None, :, None]
        mass = shared.log_mass.index_select(0, image)[:, :, None]
        weights = torch.cat([mass, scores], 2).softmax(2).to(foveal.dtype)
        outer = einsum("shln,slhc->snc", weights[:, :, 1:], self._out(value))
        outer = outer + einsum("sbhn,nbhc->snc", spread(weights[:, :, 0]), shared.change)

        # The foveal tokens read both.
        far = einsum("sblhd,bnhd->slhn", spread(query), shared.key).float()
        near = einsum("slhd,smhd->slhm", query, key) + padding[:, None, None]
        weights = torch.cat([far, near], 3).softmax(3).to(foveal.dtype)
        far, near = weights.split([far.shape[3], near.shape[3]], 3)
        read = einsum("sblhn,bnhd->slhd", spread(far), shared.value)
        inner = self.after.out((read + einsum("slhm,smhd->slhd", near, value)).flatten(2))

        change = torch.cat([outer.add_(self.after.out.bias.to(outer.dtype)), inner], 1)
        return self.after.add(torch.cat([shared.tokens.index_select(0, image), foveal], 1), change)

    def _by_head(self, tokens: Tensor, marks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        query, key, value = (x.unflatten(2, (self.heads, -1)) for x in self.project(tokens, marks))
        return query * self.scale, key, value

    def _out(self, values: Tensor) -> Tensor:
        """[..., h, d] to [..., h, D]: each head's part of the output projection."""
        return einsum(
            "xyhd,chd->xyhc", values, self.after.out.weight.unflatten(1, (self.heads, -1))
        )


class QueryLayer(Attention):
    """One query [S, D] reads the memory. Keys and values are never formed: their weights are
    applied to the query, and to the mixed memory, instead."""

    def forward(
        self, query: Tensor, memory: Tensor, marked: Tensor, valid: Tensor | None
    ) -> Tensor:
        asked = (self.query(query) * self.scale).unflatten(1, (self.heads, -1)).transpose(0, 1)
        keys, values = (x.weight.unflatten(0, (self.heads, -1)) for x in (self.key, self.value))
        scores = torch.bmm(marked, torch.bmm(asked, keys).permute(1, 2, 0)).mT  # [S, h, n + L]
        if valid is not None:
            scores = scores.where(valid[:, None], -torch.inf)
        mixed = torch.bmm(scores.softmax(2), memory).transpose(0, 1)
        read = torch.bmm(mixed, values.mT).transpose(0, 1).flatten(1)
        return self.after(query, read + self.value.bias)
