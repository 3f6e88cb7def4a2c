"""How a detector's candidates draw the eyes, and end a search. It is eleven numbers."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.batch import States
from zoo_plugins.layers.candidates import Candidates

SCATTER = 0.01  # How far eyes miss a point, as a fraction of the image: half a degree or less.
SPREAD = 0.15  # And how far the centre of a thing, as a fraction of its box.
CORE = 2 / 3  # A fixation further out in a box is not on the thing, and is corrected.
DOUBT = 3  # The odds of noticing anything go with this power of the chance that it is there.
LARGE = 0.2  # The side of a box above which size no longer helps, as a fraction of the image.


@dataclass(frozen=True)
class Pull:
    """What S states' K candidates do to the next move."""

    shares: Tensor  # [S, K] the chance of a saccade to each
    centres: Tensor  # [S, K, 2] of where it lands
    sigmas: Tensor  # [S, K, 2]
    found: Tensor  # [S] the chance that the latest fixation is on the target
    absent: Tensor  # [S] the chance that the image has no target

    def profile(self, axis: int, places: Tensor) -> Tensor:
        """[S, K, N] Gaussian densities, cut at the image's edges, at `places` [N] or [S, 1, N]."""
        centres, sigmas = self.centres[..., axis, None], self.sigmas[..., axis, None]
        inside = torch.special.ndtr((1 - centres) / sigmas) - torch.special.ndtr(-centres / sigmas)
        heights = (-0.5 * ((places - centres) / sigmas) ** 2).clamp(min=-20).exp()
        return heights / (inside * sigmas * math.sqrt(2 * math.pi))

    def mixed(self, logits: Tensor) -> Tensor:
        """The log probability of each cell [S, H, W], from the logits of unguided saccades."""
        height, width = logits.shape[1:]
        across, down = (
            self.profile(axis, (torch.arange(count, device=logits.device) + 0.5) / count) / count
            for axis, count in enumerate((width, height))
        )
        with torch.autocast(logits.device.type, enabled=False):
            guided = (self.shares[..., None] * down).mT @ across
        unguided = logits.flatten(1).softmax(1).view_as(logits)
        return torch.addcmul(guided, unguided, 1 - self.shares.sum(1)[:, None, None]).log()


class Guidance(nn.Module):
    presence: Tensor

    def __init__(self) -> None:
        super().__init__()
        # The log odds that a candidate is noticed: a constant, and the weights of the logarithms of
        # its share of the detector's confidence, and of its box's side.
        self.notice = nn.Parameter(torch.tensor([8.0, 5.0, 4.0]))
        # Logits of the chance that a noticed one draws the first, second or a later saccade.
        self.follow = nn.Parameter(torch.tensor([0.0, 1.5, 1.5]))
        # The log odds that a candidate is the target: a constant, and the weight of its logit.
        # Gaze teaches when a viewer takes it for the target, but not whether it is there.
        self.accept = nn.Parameter(torch.tensor([3.0, 1.5]))
        self.register_buffer("presence", torch.tensor([6.0, 2.0]))
        # What an absent target adds to the log odds of giving up.
        self.impatience = nn.Parameter(torch.zeros(()))

    def forward(self, candidates: Candidates, states: States) -> Pull:
        """`candidates` has a row for each state."""
        centres, sizes = candidates.boxes.chunk(2, 2)
        points, valid = states.latest(states.history.shape[1])
        # The start was not chosen, so a candidate that lies under it has yet to be looked at.
        chosen = torch.arange(1, points.shape[1] + 1, device=points.device) < states.count[:, None]
        offsets = (points[:, None] - centres[:, :, None]).abs()
        within = (offsets <= CORE * sizes[:, :, None] / 2).all(3)
        fixated = within & (chosen & (valid > 0))[:, None]

        constant, of_prominence, of_size = self.notice
        prominence = candidates.logits.log_softmax(1)
        size = (sizes.prod(2) / LARGE**2).clamp(1e-4, 1.0).log() / 2
        follow, passed_over = self._follow(states.count)
        present = self.present(candidates)
        belief = DOUBT * functional.logsigmoid(present) + passed_over
        odds = constant + of_prominence * prominence + of_size * size + belief[:, None]
        noticed = functional.pad(odds.masked_fill(fixated.any(2), -1e4), (0, 1)).softmax(1)[:, :-1]
        accepted = (self.accept[0] + self.accept[1] * candidates.logits).sigmoid()
        return Pull(
            shares=noticed * follow[:, None],
            centres=centres,
            sigmas=((SPREAD * sizes) ** 2 + SCATTER**2).sqrt(),
            found=(accepted * fixated[:, :, 0]).amax(1),
            absent=(-present).sigmoid(),
        )

    def _follow(self, count: Tensor) -> tuple[Tensor, Tensor]:
        """[S] the chance that a noticed candidate draws this saccade, and the logarithm of the
        chance that it drew none before: by Bayes' rule, one that was passed over was not noticed.
        """
        last = self.follow.shape[0] - 1
        now, passed = (count - 1).clamp(max=last), functional.logsigmoid(-self.follow)
        before = (passed.cumsum(0) - passed)[now] + (count - 1 - now) * passed[last]
        return self.follow.sigmoid()[now], before

    def stop(self, pull: Pull, giving_up: Tensor) -> Tensor:
        """Logits [S]: on the target, or else by `giving_up` [S] unless a candidate still draws."""
        quits = (giving_up + self.impatience * pull.absent).sigmoid() * (1 - pull.shares.sum(1))
        return (1 - (1 - pull.found) * (1 - quits)).logit(1e-6)

    def present(self, candidates: Candidates) -> Tensor:
        """Logits of the chance that the target is in the image, were it as likely as not."""
        return self.presence[0] + self.presence[1] * candidates.logits[:, 0]
