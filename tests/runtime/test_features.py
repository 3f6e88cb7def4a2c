"""Grouping and the cache must give the plain way's results."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import zoo
from helpers import TASK, TINY_HAT, picture
from zoo.batch import States
from zoo.data.augment import View
from zoo.data.images import model_input
from zoo.data.records import Stimulus
from zoo.data.sources import open_dataset
from zoo.runtime.cache import TensorCache
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource, to_tensor
from zoo.runtime.processes import Processes
from zoo.runtime.threads import threads
from zoo.training.batches import Batches
from zoo.training.step import backward, load_batches
from zoo_plugins.layers.basic import Normalize

CPU = Compute.choose("cpu", "fp32")


@pytest.fixture
def model():
    torch.manual_seed(0)
    return zoo.build(
        "hat",
        settings=TINY_HAT | {"tasks": [TASK, "find the blue square", "find the green triangle"]},
    )


@pytest.fixture
def groups(model, scenes):
    return Batches(model, "search", {"": open_dataset(scenes["search"]).cases}, [0]).groups(0)


def gradient(model, groups, compute=CPU, cached=False):
    compute.place(model).zero_grad()
    source = FeatureSource(model, "search", compute, cached)
    loss = backward(source, load_batches(source, groups, {"stop": (1, 2)}, Processes()))
    return torch.cat(
        [loss[None], *(p.grad.flatten() for p in model.parameters() if p.grad is not None)]
    ).cpu()


def test_grouped_states_give_the_gradient_of_separate_ones(model, groups):
    separate = [dataclasses.replace(g, samples=[sample]) for g in groups for sample in g.samples]
    grouped, plain = gradient(model, groups), gradient(model, separate)
    assert (grouped - plain).norm() < 1e-4 * plain.norm()


def test_the_cache_and_folded_layers_give_the_plain_modules_output(model, groups):
    view, sample = groups[0].view, groups[0].samples[0]
    states = States.of([0], [sample.prompt], [sample.history], 6)
    plain = model(
        to_tensor([np.asarray(model_input(view.stimulus.path, view.size))], CPU.device),
        {"search": states},
    )
    encoder = FeatureSource(model, "search", CPU)
    miss, hit = (model.branch()(encoder([view]), states).logits for _ in range(2))
    assert miss.equal(hit)
    torch.testing.assert_close(hit, plain["search"].logits, atol=1e-4, rtol=1e-4)


def test_the_cache_never_serves_stale_features(model, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE", "cache")

    def check(compute=CPU, size=(96, 64), **augmentation):
        view = View(Stimulus("a", path, (80, 60)), size, **augmentation)
        cached, fresh = (
            FeatureSource(model, "search", compute, c)([view]).fine for c in (True, False)
        )
        assert cached.equal(fresh)
        return len(list(TensorCache().folder.iterdir()))

    path = picture("a.png")
    assert [check(), check(), check(flip=True), check(angle=5), check(size=(64, 64))] == [
        1,
        1,
        2,
        3,
        4,
    ]
    assert check(Compute.choose("cpu", "bf16")) == 5
    picture("a.png", seed=1)
    assert check() == 6
    model.shared.resnet.module.network.bn1.running_var *= 2
    assert check() == 7
    for entry in TensorCache().folder.iterdir():
        content = entry.read_bytes()
        entry.write_bytes(content[:-50] + bytes([content[-50] ^ 64]) + content[-49:])
    assert check() == 7


def test_writers_share_the_cache_within_its_bound(monkeypatch):
    monkeypatch.setenv("ZOO_CACHE", "cache")
    monkeypatch.setenv("ZOO_CACHE_GB", "0.001")

    def work(_):
        cache = TensorCache()
        for n in range(100):
            cache.put(str(n), {"x": torch.full([10_000], float(n))})
            entry = cache.get(str(n))
            assert entry is None or entry["x"].eq(n).all()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
    assert 0 < sum(path.stat().st_size for path in TensorCache().folder.iterdir()) <= 1.1e6


def test_the_cache_notices_that_a_parts_code_has_changed(model, monkeypatch):
    view = View(Stimulus("a", picture("a.png"), (80, 60)), (96, 64))
    before = FeatureSource(model, "search", CPU)([view]).fine
    monkeypatch.setattr(Normalize, "forward", lambda self, images: 1 - images)
    cached, fresh = (FeatureSource(model, "search", CPU, c)([view]).fine for c in (True, False))
    assert cached.equal(fresh) and not cached.equal(before)


def test_the_key_is_the_same_for_any_threads_and_for_inference(model):
    keys = set()
    for count, inference in [(1, False), (2, True)]:
        with threads(count):
            keys.add(FeatureSource(model, "search", CPU, inference=inference).key)
            assert torch.get_num_threads() == count
    assert len(keys) == 1


def test_the_cache_is_left_out_where_reading_is_slower(model, monkeypatch):
    view = View(Stimulus("a", picture("a.png"), (80, 60)), (96, 64))
    rounded = Compute.choose("cpu", "bf16")
    storing = FeatureSource(model, "search", rounded)
    stored = storing([view]).fine
    monkeypatch.setattr("zoo.runtime.features.reading_seconds", lambda _: 100)
    computing = FeatureSource(model, "search", rounded)
    assert isinstance(storing.load(view).content, dict)
    assert isinstance(computing.load(view).content, np.ndarray)
    assert computing([view]).fine.equal(stored)


@pytest.mark.parametrize("assign", [False, True])
def test_a_source_knows_when_its_model_has_new_weights(model, assign):
    source = FeatureSource(model, None, CPU, cached=False, inference=True)
    assert not source.watch.changed
    model.load_state_dict({n: x.clone() for n, x in model.state_dict().items()}, assign=assign)
    assert source.watch.changed
