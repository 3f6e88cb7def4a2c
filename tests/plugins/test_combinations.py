"""Every backbone, task encoder, fusion and decoder together."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from helpers import SMALL, cli, small, untrained
from zoo.checkpoints.store import save
from zoo.data.sources import open_dataset
from zoo.prediction.predictor import Predictor
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import Processes
from zoo.testing import check_model
from zoo.training.batches import Batches
from zoo.training.step import backward, load_batches
from zoo_plugins.losses.focal import Focal
from zoo_plugins.losses.kl_cc import KlCc

NAMES = {kind: list(named) for kind, named in SMALL.items()}
NAMES["task_encoder"].append("clip")
CPU = Compute.choose("cpu", "fp32")


@pytest.fixture(scope="module")
def cases(scenes):
    return open_dataset(scenes["search"]).cases[:6]


@pytest.mark.parametrize("names", list(itertools.product(*NAMES.values())), ids="-".join)
def test_a_combination_learns_from_maps_and_from_scanpaths(names, cases):
    parts = dict(zip(NAMES, names, strict=True))
    changes = {
        "tasks": sorted({case.task for case in cases}),
        "train.states": 24,
        "train.images": 1,
    }
    torch.manual_seed(0)
    model = zoo.build("tdsal", pretrained=False, settings=small(**parts) | changes)
    check_model(model, sees_task=parts["task_encoder"] != "none")
    source = FeatureSource(model.train(), "saliency", CPU, cached=False)
    optimizer, reached = torch.optim.SGD(model.parameters(), 1e-6), set()
    for model.branch().loss in (KlCc(), Focal()):
        batches = Batches(model, "saliency", {"": cases}, [0])
        optimizer.zero_grad()
        step = load_batches(source, batches.groups(0), batches.output_weights, Processes())
        loss = backward(source, step)
        optimizer.step()
        assert loss.isfinite()
        reached |= {n for n, p in model.named_parameters() if p.grad is not None and p.grad.any()}
    assert reached == {name for name, p in model.named_parameters() if p.requires_grad}


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(
    st.fixed_dictionaries({k: st.sampled_from(n) for k, n in NAMES.items()}),
    st.sampled_from(["none", "ls"]),
)
def test_any_combination_is_the_same_after_saving_and_loading(parts, split):
    checkpoint = untrained(zoo.build("hat", pretrained=False, split=split, settings=small(**parts)))
    image = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        save(checkpoint, Path(folder))
        models = Predictor(checkpoint, CPU), zoo.load(folder, "cpu", "fp32")
    before, after = (model.predict(image, "cup", history=[(35, 25), (3, 40)]) for model in models)
    np.testing.assert_array_equal(before.logits, after.logits)
    assert before.stop == after.stop


@pytest.mark.parametrize("words", ["hat --task-encoder sbert", "tdsal --backbone resnet-msdeform"])
def test_full_size_crosses_build(words):
    assert words.split()[-1] in cli("build", *words.split()).stdout
