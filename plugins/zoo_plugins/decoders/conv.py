"""TDSal's decoder."""

import math
from itertools import pairwise
from typing import Annotated

from pydantic import Field
from torch import nn

from zoo.batch import Fused, Output, States
from zoo.interfaces import Decoder, FusedShape
from zoo_plugins.layers.basic import modulate, rows

OUTPUT_STRIDE = 4


class Conv(Decoder):
    """A 3×3 convolution, then transposed ones that double the size and halve the width.

    It ends near stride 4, with logits [S, H, W]. Where the maps do not depend on the task and the
    history, the query scales and shifts the first convolution's output.
    """

    def __init__(self, shape: FusedShape, *, width: Annotated[int, Field(ge=16)] = 64) -> None:
        super().__init__()
        self.first = nn.Conv2d(shape.channels, width, 3, padding=1)
        self.terms = None if shape.conditioned else nn.Linear(shape.query, 2 * width)
        doublings = max(0, round(math.log2(shape.stride / OUTPUT_STRIDE)))
        layers: list[nn.Module] = []
        for wide, narrow in pairwise([*(width >> n for n in range(doublings)), 1]):
            layers += [nn.ReLU(), nn.ConvTranspose2d(wide, narrow, 4, 2, 1)]
        self.rest = nn.Sequential(*layers or [nn.ReLU(), nn.Conv2d(width, 1, 1)])

    def forward(self, fused: Fused, states: States) -> Output:
        hidden = self.first(fused.dense())
        if self.terms is None:
            return Output(self.rest(hidden)[:, 0].index_select(0, fused.index))
        return Output(self.rest(modulate(rows(hidden, fused.index), self.terms(fused.query)))[:, 0])
