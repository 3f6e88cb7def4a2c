"""A plugin's decoder with outputs of its own: one that trains, and one that has no loss."""

import types

import pytest
import torch
from torch import nn

import zoo
from helpers import TASK, TINY_HAT
from zoo.batch import PRESENT, Output
from zoo.interfaces import Decoder, OutputLoss
from zoo.registry import catalog
from zoo.testing import check_decoder


class Remaining(OutputLoss):
    def label(self, path, seen):
        return len(path.points) - seen

    def __call__(self, output, labels):
        return (output - labels) ** 2


class Counting(Decoder):
    def __init__(self, shape):
        super().__init__()
        self.where = nn.Linear(shape.query, shape.channels)
        self.remaining = nn.Parameter(torch.tensor(-1.0))

    def output_losses(self):
        return {"remaining": Remaining()}

    def forward(self, fused, states):
        logits = fused.dot(self.where(fused.query)[:, None])[:, 0]
        remaining = self.remaining.expand(states.count.shape)
        return Output(logits, further={"remaining": remaining, PRESENT: 1.0 * states.count})


@pytest.fixture(autouse=True)
def plugin():
    @zoo.hookimpl
    def zoo_register(registry):
        registry.add("decoder", "counting", Counting)

    catalog().install("test", types.SimpleNamespace(zoo_register=zoo_register))
    yield
    catalog.cache_clear()


def test_a_named_output_trains_by_its_own_loss(scenes, photo):
    check_decoder("counting")
    settings = TINY_HAT | {"train.lr": 0.05, "train.schedule": "constant"}
    data = {"search": scenes["search"]}
    zoo.train(
        "hat", data, out="run", split="none", decoder="counting", max_steps=4, settings=settings
    )
    model = zoo.load("run/last")
    assert model.checkpoint.branches["search"].outputs == ("remaining",)
    assert model.module.branch().decoder.remaining > -0.95
    assert model.predict(photo, TASK).present == pytest.approx(0.731, abs=1e-3)


@pytest.mark.parametrize(
    ("owner", "method", "fault", "message"),
    [
        (Counting, "output_losses", lambda _: {"other": Remaining()}, "not in `Output.further`"),
        (Remaining, "__call__", lambda _, output, labels: output.sum(), "value for each state"),
    ],
)
def test_the_check_finds_a_faulty_output(owner, method, fault, message, monkeypatch):
    monkeypatch.setattr(owner, method, fault)
    with pytest.raises(AssertionError, match=message):
        check_decoder("counting")
