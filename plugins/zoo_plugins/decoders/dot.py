"""HAT's decoder."""

import torch

from zoo.batch import Fused, Output, States
from zoo.interfaces import Decoder, FusedShape
from zoo_plugins.layers.basic import mlp


class Dot(Decoder):
    """One MLP turns the query [S, D] into a vector, whose product with each cell is its logit.

    Another reads the query and the number of fixations so far, and gives the stop logit [S].
    """

    group = "prediction"
    stops = True

    def __init__(self, shape: FusedShape) -> None:
        super().__init__()
        width = shape.query
        self.where = mlp(width, width, width, shape.channels)
        self.stop = mlp(width + 1, width, width, 1)

    def forward(self, fused: Fused, states: States) -> Output:
        logits = fused.dot(self.where(fused.query)[:, None])[:, 0]
        stop = self.stop(torch.cat([fused.query, states.count[:, None].to(fused.query.dtype)], 1))
        return Output(logits, stop[:, 0])
