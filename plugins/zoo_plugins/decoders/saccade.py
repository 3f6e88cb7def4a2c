"""A decoder that knows how eyes move: near, onward, back, or on to something alike."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.batch import Fused, Output, States
from zoo.interfaces import Decoder, FusedShape
from zoo_plugins.layers.basic import enlarged, isotropic, mlp, quiet_linear

# The Gaussians' first widths, across and down, in units of the root of the image's area.
SIGMAS = ((0.023, 0.023), (0.046, 0.046), (0.09, 0.09), (0.18, 0.18), (0.37, 0.37), (0.35, 0.06))


class Traces(nn.Module):
    """What the history adds to each of K components."""

    def __init__(self, shape: FusedShape, components: int) -> None:
        super().__init__()
        self.memory, self.components = shape.memory, components
        self.log_sigmas = nn.Parameter(torch.tensor(SIGMAS).log())
        self.heights = quiet_linear(shape.query, components * (self.memory + 1) * len(SIGMAS))
        self.heights.bias.data[1] = 0.5  # The first component starts by staying near.
        self.likes = quiet_linear(shape.query, components * self.memory)
        self.alike = nn.Linear(shape.channels, shape.channels, bias=False)

    def forward(self, fused: Fused, states: States, vectors: Tensor) -> Tensor:
        """The components' logits [S, K, H, W], from their `vectors` [S, K, C] and the history."""
        held = min(self.memory, states.history.shape[1])
        points, valid = states.latest(held + 1)
        # The vectors come to favour, or shun, what looks like the places already fixated.
        likes = self.likes(fused.query).unflatten(1, (self.components, -1))[..., :held]
        alike = self.alike((likes * valid[:, None, :-1]) @ fused.at(points[:, :-1]))
        maps = fused.dot(vectors + alike)
        down, across = self._bumps(fused, points, valid)
        with torch.autocast(points.device.type, enabled=False):
            return torch.baddbmm(maps.flatten(1, 2), down, across).view_as(maps)

    def _bumps(self, fused: Fused, points: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """Gaussians around each past fixation and one saccade further on.

        Their sums are the product of [S, K·H, G] and [S, G, W].
        """
        centres = torch.cat([points[:, :-1], 2 * points[:, :1] - points[:, 1:2]], 1)
        valid = torch.cat([valid[:, :-1], valid[:, 1:2]], 1)
        heights = self.heights(fused.query).float().unflatten(1, (self.components, -1, len(SIGMAS)))
        heights = torch.cat([heights[:, :, : points.shape[1] - 1], heights[:, :, -1:]], 2)
        heights = (4 * heights * valid[:, None, :, None]).flatten(2)
        rates = -0.5 * (isotropic(fused.maps) / self.log_sigmas.exp()) ** 2

        def profile(axis: int, count: int) -> Tensor:
            places = (torch.arange(count, device=points.device) + 0.5) / count
            squares = (places - centres[:, :, axis, None, None]) ** 2
            return (squares * rates[:, axis, None]).clamp(min=-20).exp().flatten(1, 2)

        down = profile(1, fused.maps.shape[2]).mT.contiguous()
        return (heights[:, :, None] * down[:, None]).flatten(1, 2), profile(0, fused.maps.shape[3])


class Saccade(Decoder):
    """A mixture of K densities, enlarged `zoom` times, as logarithms [S, H, W]; a stop logit."""

    stops = True

    def __init__(
        self, shape: FusedShape, *, components: PositiveInt = 3, zoom: PositiveInt = 2
    ) -> None:
        super().__init__()
        self.components, self.zoom = components, zoom
        self.where = quiet_linear(shape.query, components * shape.channels)
        self.mix = nn.Linear(shape.query, components)
        self.stop = mlp(shape.query + 1, 32, 1)
        self.traces = Traces(shape, components) if shape.memory else None

    def forward(self, fused: Fused, states: States) -> Output:
        vectors = self.where(fused.query).unflatten(1, (self.components, -1))
        maps = self.traces(fused, states, vectors) if self.traces else fused.dot(vectors)
        shares = self.mix(fused.query).float().softmax(1)[:, None]
        with torch.autocast(maps.device.type, enabled=False):
            density = (shares @ maps.flatten(2).softmax(2)).view_as(maps[:, 0])
        stop = self.stop(torch.cat([fused.query.float(), states.count[:, None].float().log()], 1))
        return Output(enlarged((density + 1e-12).log(), self.zoom), stop[:, 0])
