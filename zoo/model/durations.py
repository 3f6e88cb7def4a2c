"""How long the latest fixation of a history lasts, as a mixture of log-normal distributions.

A distribution is [..., K, 3]: each component's log share, and the mean and log spread of log ms.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.batch import Fused, States
from zoo.interfaces import FusedShape, OutputLoss, Recorded

HIDDEN = 64
TYPICAL_MS, TYPICAL_SPREAD = (120, 200, 320), 0.4  # Where the components start.


class DurationHead(nn.Module):
    """[S, K, 3] from the query, the task, and the latest fixation's features and saccade."""

    start: Tensor

    def __init__(self, shape: FusedShape, task_dim: int) -> None:
        super().__init__()
        self.read = nn.Linear(shape.query + shape.channels + task_dim + 6, HIDDEN)
        self.norm = nn.LayerNorm(HIDDEN)
        self.terms = nn.Linear(HIDDEN, 3 * len(TYPICAL_MS))
        nn.init.normal_(self.terms.weight, std=0.01)
        nn.init.zeros_(self.terms.bias)
        start = [[0.0, math.log(ms), math.log(TYPICAL_SPREAD)] for ms in TYPICAL_MS]
        self.register_buffer("start", torch.tensor(start), persistent=False)

    def forward(self, fused: Fused, tasks: Tensor, states: States) -> Tensor:
        points, valid = states.latest(2)
        saccade = (points[:, 0] - points[:, 1]) * valid[:, 1:]
        reach = (saccade.norm(dim=1, keepdim=True) + 0.01).log()
        parts = [fused.query, fused.at(points[:, :1])[:, 0], tasks.index_select(0, states.task)]
        parts += [4 * (points[:, 0] - 0.5), 4 * saccade, reach, states.count[:, None].float().log()]
        hidden = functional.gelu(self.norm(self.read(torch.cat([x.float() for x in parts], 1))))
        shares, means, spreads = (
            self.terms(hidden).float().unflatten(1, (-1, 3)) + self.start
        ).unbind(2)
        return torch.stack([shares.log_softmax(1), means, spreads.clamp(min=-2.5)], 2)


def log_density(distribution: Tensor, milliseconds: Tensor) -> Tensor:
    """The natural logarithm of the density of log `milliseconds` [...]."""
    shares, means, spreads = distribution.unbind(-1)
    scores = (milliseconds.log()[..., None] - means) / spreads.exp()
    return (shares - spreads - (scores**2 + math.log(2 * math.pi)) / 2).logsumexp(-1)


def sample(distribution: Tensor, uniform: Tensor) -> Tensor:
    """Milliseconds [...], from two numbers between 0 and 1 for each: [..., 2]."""
    shares, means, spreads = distribution.unbind(-1)
    chosen = (shares.exp().cumsum(-1)[..., :-1] < uniform[..., :1]).sum(-1, keepdim=True)
    scores = math.sqrt(2) * (2 * uniform[..., 1:].clamp(1e-4, 1 - 1e-4) - 1).erfinv()
    return (means + spreads.exp() * scores).gather(-1, chosen)[..., 0].exp()


class DurationLoss(OutputLoss):
    def label(self, path: Recorded, seen: int) -> float | None:
        if path.durations is None or not path.durations[seen - 1] > 0:
            return None
        return float(path.durations[seen - 1])

    def __call__(self, output: Tensor, labels: Tensor) -> Tensor:
        return -log_density(output, labels)
