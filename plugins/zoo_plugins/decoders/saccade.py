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

    def vectors(self, fused: Fused, states: States) -> Tensor:
        """[S, K, C] that favour, or shun, what looks like the places already fixated."""
        points, valid = states.latest(self.memory)
        likes = self.likes(fused.query).unflatten(1, (self.components, -1)) * valid[:, None]
        return self.alike(likes @ fused.at(points))

    def bumps(self, fused: Fused, states: States) -> Tensor:
        """[S, K, H, W] Gaussians around each past fixation, and one saccade further on."""
        points, valid = states.latest(self.memory + 1)
        centres = torch.cat([points[:, :-1], 2 * points[:, :1] - points[:, 1:2]], 1)
        valid = torch.cat([valid[:, :-1], valid[:, 1:2]], 1)
        heights = self.heights(fused.query).float().unflatten(1, (self.components, -1, len(SIGMAS)))
        heights = (4 * heights * valid[:, None, :, None]).flatten(2)
        rates = isotropic(fused.maps) / self.log_sigmas.exp()

        def profile(axis: int, count: int) -> Tensor:
            places = (torch.arange(count, device=points.device) + 0.5) / count
            squares = (places - centres[:, :, axis, None, None]) ** 2
            return (squares * (-0.5 * rates[:, axis, None] ** 2)).clamp(min=-20).exp().flatten(1, 2)

        across = profile(0, fused.maps.shape[3])
        down = profile(1, fused.maps.shape[2])
        with torch.autocast(points.device.type, enabled=False):
            bumps = (heights[:, :, None] * down.mT.contiguous()[:, None]).flatten(1, 2) @ across
        return bumps.unflatten(1, (self.components, -1))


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
        if self.traces:
            maps = fused.dot(vectors + self.traces.vectors(fused, states)) + self.traces.bumps(
                fused, states
            )
        else:
            maps = fused.dot(vectors)
        shares = self.mix(fused.query).float().softmax(1)[..., None]
        density = (maps.flatten(2).softmax(2) * shares).sum(1).view_as(maps[:, 0])
        stop = self.stop(torch.cat([fused.query.float(), states.count[:, None].float().log()], 1))
        return Output(enlarged((density + 1e-12).log(), self.zoom), stop[:, 0])
