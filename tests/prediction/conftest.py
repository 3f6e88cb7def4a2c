"""Small untrained models whose records say that they learned durations from two datasets."""

import math

import pytest
import torch

import zoo
from helpers import picture, small
from zoo.checkpoints.records import Checkpoint, Source, Training
from zoo.checkpoints.store import save
from zoo.data.timing import Timing


def source(name, seconds, lengths):
    timing = Timing(seconds=seconds, latencies=(200, 300), gaps=(40, 80), consistency=0.1)
    return Source(name=name, lengths=lengths, timing=timing)


@pytest.fixture(scope="session")
def timed_folder(tmp_path_factory):
    """`freeview` has durations, `saliency` gives maps, and `search` has history but no times."""
    torch.manual_seed(0)
    settings = small(backbone="dinov2", fusion="trail", task_encoder="learned") | {
        "freeview.durations": True,
        "freeview.datasets": ["short", "long"],
        "search.durations": False,
    }
    model = zoo.build("glance", pretrained=False, settings=settings).eval()
    with torch.no_grad():
        for branch in model.branches.values():
            branch.decoder.where.weight.normal_(std=3)
        model.branch("freeview").dataset_vectors.normal_()
        model.branch("search").decoder.stop[-1].weight.zero_()
        model.branch("search").decoder.stop[-1].bias.fill_(math.log(1 / 4))
    timed = [source("short", 2, {4: 3, 6: 1}), source("long", 5, {30: 1})]
    plain = [Source(name="plain", lengths={1: 1, 40: 1})]
    records = {
        "freeview": Training(
            sources=timed, link="softmax", outputs=["stop", "duration"], median_length=6
        ),
        "saliency": Training(sources=plain, link="softmax", median_length=7),
        "search": Training(sources=plain, link="softmax", outputs=["stop"], median_length=4),
    }
    folder = tmp_path_factory.mktemp("timed") / "model"
    save(Checkpoint(model, records), folder)
    return folder


@pytest.fixture(scope="session")
def timed(timed_folder):
    return zoo.load(timed_folder, "cpu", "fp32")


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return picture(tmp_path_factory.mktemp("image") / "image.png", (240, 160))
