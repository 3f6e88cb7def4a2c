"""A decoder for maps in which people also look at a place just because of where it is."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.batch import Fused, Output, States
from zoo.interfaces import Decoder, FusedShape
from zoo_plugins.layers.basic import enlarged, isotropic, quiet_linear

FIRST_SIGMA = 0.03  # Of the root of the image's area. Each further Gaussian starts twice as wide.
FIRST_SHARE = -3.0  # The logarithm of each Gaussian's weight against the image's.


class Blend(Decoder):
    """The image's density plus K Gaussians, enlarged `zoom` times, as logarithms [S, H, W].

    A trial starts at the screen's centre, whatever is there. A sum can hold that peak where the
    image has nothing to see; a factor on the image's density cannot. The query sets the Gaussians.
    """

    follows_start = True

    def __init__(
        self, shape: FusedShape, *, gaussians: PositiveInt = 2, zoom: PositiveInt = 2
    ) -> None:
        super().__init__()
        self.zoom = zoom
        self.where = nn.Linear(shape.query, shape.channels)
        self.terms = quiet_linear(shape.query, 5 * gaussians)

    def forward(self, fused: Fused, states: States) -> Output:
        content = fused.dot(self.where(fused.query)[:, None])
        terms = self.terms(fused.query).float().unflatten(1, (-1, 5))
        centres, log_sigmas, shares = terms.split([2, 2, 1], 2)
        centres, weights = FIRST_SIGMA * centres, (shares + FIRST_SHARE).exp()
        if states.start is not None:
            centres = centres + (states.start - 0.5).nan_to_num()
            weights = weights.masked_fill(states.start.isnan().any(), 0)
        first = FIRST_SIGMA * 2 ** torch.arange(terms.shape[1], device=terms.device)[:, None]
        rates = isotropic(content) / (first * log_sigmas.exp())

        def profile(axis: int, count: int) -> Tensor:
            places = (torch.arange(count, device=terms.device) + 0.5) / count - 0.5
            distances = (places - centres[..., axis, None]) * rates[..., axis, None]
            return (-0.5 * distances**2).clamp(min=-20).softmax(2)

        across, down = profile(0, content.shape[3]), profile(1, content.shape[2])
        with torch.autocast(terms.device.type, enabled=False):
            places = (down * weights).mT @ across
        density = content.flatten(1).softmax(1).view_as(places) + places
        return Output(enlarged((density + 1e-12).log(), self.zoom))
