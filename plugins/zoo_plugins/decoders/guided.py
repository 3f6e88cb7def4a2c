"""Guided search: the decoder `saccade`, mixed with saccades to what may be the target."""

from dataclasses import replace

import torch
from pydantic import PositiveInt
from torch import nn

from zoo.batch import PRESENT, Fused, Output, States
from zoo.interfaces import FusedShape
from zoo_plugins.decoders.saccade import Saccade
from zoo_plugins.layers.basic import tokens_of
from zoo_plugins.layers.candidates import Candidates, Matched, MatchedShape, cell_boxes
from zoo_plugins.layers.guidance import Guidance


class Proposals(nn.Module):
    """Candidates learned from gaze alone, for a fusion that has no detector's."""

    def __init__(self, shape: FusedShape) -> None:
        super().__init__()
        self.key, self.box = nn.Linear(shape.query, shape.channels), nn.Linear(shape.channels, 4)

    def forward(self, fused: Fused) -> Candidates:
        logits = fused.dot(self.key(fused.query)[:, None])
        boxes = cell_boxes(self.box(tokens_of(fused.dense())).float(), logits.shape[2:])
        return Candidates.best(logits.flatten(1), boxes.index_select(0, fused.index))


class Guided(Saccade):
    """Log probabilities [S, H, W], a stop logit, and with a detector the logit `present`."""

    def __init__(
        self, shape: FusedShape, *, components: PositiveInt = 3, zoom: PositiveInt = 2
    ) -> None:
        super().__init__(shape, components=components, zoom=zoom)
        self.guidance, self.remembers = Guidance(), shape.memory > 0
        self.proposals = None if isinstance(shape, MatchedShape) else Proposals(shape)

    def forward(self, fused: Fused, states: States) -> Output:
        if self.proposals is None:
            assert isinstance(fused, Matched)
            candidates = fused.candidates.rows(fused.index)
            # With no name there is no evidence either way.
            further = {
                PRESENT: self.guidance.present(candidates).where(fused.named[fused.index], 0)
            }
        else:
            candidates, further = self.proposals(fused), {}
        unguided = super().forward(fused, states)
        if not self.remembers:  # Every move is then the first, from the centre.
            start = torch.full_like(states.history, 0.5)
            states = replace(states, history=start, count=torch.ones_like(states.count))
        pull = self.guidance(candidates, states)
        assert unguided.stop is not None
        stop = self.guidance.stop(pull, unguided.stop.float())
        return Output(pull.mixed(unguided.logits), stop, further)
