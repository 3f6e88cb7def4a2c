"""What other devices need, tried without one; and a GPU itself, where there is one."""

import copy

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import zoo
from helpers import TASK, TINY_HAT, python, small
from zoo.batch import States
from zoo.data.sources import open_dataset
from zoo.model import durations
from zoo.runtime.compute import Compute
from zoo.runtime.features import FeatureSource
from zoo.runtime.processes import Processes
from zoo.training.batches import Batches
from zoo.training.step import backward, load_batches

CPU = Compute.choose("cpu", "fp32")
GLANCE = {
    "backbone.weights": "none",
    "backbone.width": 64,
    "backbone.layers": [1, 2],
    "input.size": [112, 84],
    "fusion.width": 16,
    "fusion.blocks": 1,
}
# The preset, its settings, and the branch. TDSal's maps, of 56 cells, do not divide into its grid.
MODELS = {
    "hat": ("hat", TINY_HAT | {"backbone.layers": 2}, "search"),
    "tdsal": ("tdsal", small(backbone="yolo") | {"input.size": [224, 224]}, "saliency"),
    "glance maps": ("glance", GLANCE, "saliency"),
    "glance scanpaths": ("glance", GLANCE | {"freeview.durations": True}, "freeview"),
}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=MODELS)
def job(request, scenes, monkeypatch):
    """A model, its branch, and a step's groups and weights, as a device but the CPU gets them."""
    monkeypatch.setattr(Compute, "fixed_shapes", True)
    monkeypatch.setattr(Compute, "has_onednn", False)
    preset, settings, branch = MODELS[request.param]
    cases = open_dataset(scenes["search"]).cases
    own = {"tasks": sorted({case.task for case in cases}), "train.states": 3, "train.images": 2}
    own = {f"{branch}.{key}": value for key, value in (own | {"datasets": ["a"]}).items()}
    torch.manual_seed(0)
    model = zoo.build(preset, pretrained=False, settings=settings | own)
    batches = Batches(model, branch, {"a": cases}, [0])
    return model, branch, batches.groups(0), batches.output_weights


def loaded(job, compute=CPU):
    model, branch, groups, weights = job
    source = FeatureSource(compute.place(copy.deepcopy(model)), branch, compute, cached=False)
    return source, load_batches(source, groups, weights, Processes())


def gradient(job, compute=CPU):
    source, batches = loaded(job, compute)
    source.model.eval()
    loss = backward(source, batches)
    grads = [p.grad.flatten() for p in source.model.parameters() if p.grad is not None]
    return torch.cat([loss[None], *grads]).cpu()


def test_states_come_in_few_shapes():
    def shapes(count):
        histories = [np.zeros((1 + n % 9, 2)) for n in range(count)]
        states = States.of([n % 3 for n in range(count)], ["a"] * count, histories, 6, fixed=True)
        return states.history.shape, states.pair_image.shape, states.padded

    assert {shapes(count) for count in range(17, 33)} == {((32, 6, 2), (4,), True)}


def test_padding_changes_no_gradient(job, monkeypatch):
    padded = gradient(job)
    monkeypatch.setattr(Compute, "fixed_shapes", False)
    assert (gradient(job) - padded).norm() < 1e-4 * padded.norm()


def test_steps_read_no_value_back(job):
    """Fake tensors have no values, so they raise on any read."""
    source, batches = loaded(job)
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        loss = backward(source, batches)
        with torch.no_grad():
            output = source.branch.eval()(source.encode(batches[0].images), batches[0].states)
    assert loss.fake_mode is mode and output.logits.fake_mode is mode


@pytest.mark.parametrize("training", [True, False])
def test_a_step_compiles_as_one_graph(job, training):
    source, [batch] = loaded(job)
    model, name = source.model.train(training), job[1]
    images = torch.rand(2, 3, *batch.labels.targets.input_size[::-1])

    def step(images, states, labels):
        output = model(images, {name: states})[name]
        return source.branch.objective(output, labels) if training else output.logits

    torch.compiler.reset()
    results = []
    for form in (step, torch.compile(step, fullgraph=True, backend="eager")):
        with torch.set_grad_enabled(training):
            results.append(form(images, batch.states, batch.labels))
    assert results[1].isfinite().all() and results[1].requires_grad == training
    if not training:  # Dropout draws differently.
        torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


class AppleRules(TorchDispatchMode):
    """Refuses what torch's MPS backend refuses."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result, name = func(*args, **(kwargs or {})), func.overloadpacket.__name__
        assert name != "special_ndtri"
        assert all(getattr(x, "dtype", None) != torch.float64 for x in tree_leaves(result)), name
        if "adaptive_avg_pool" in name and "backward" not in name:
            assert not np.remainder(args[0].shape[-2:], result.shape[-2:]).any()
        return result


def test_a_step_keeps_the_rules_of_apples_gpu(job):
    source, batches = loaded(job)
    with AppleRules():
        assert backward(source, batches).isfinite()
        assert source.branch.log_weights(torch.randn(1, 50, 70)).isfinite().all()
        median = durations.sample(torch.tensor([[0.0, 5, 0]]), torch.tensor([0.5, 0.5]))
    assert float(median.log()) == pytest.approx(5)


def test_a_device_that_fails_its_trial_is_not_the_default(monkeypatch, caplog):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))
    assert Compute.choose().device.type == "cpu"
    assert "'meta' fails a trial" in caplog.text


def test_a_device_that_passes_is(monkeypatch, caplog):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cpu"))
    with torch.inference_mode():
        Compute.choose()
    assert not caplog.text


def test_openmp_is_told_not_to_spin_for_long(monkeypatch):
    monkeypatch.delenv("GOMP_SPINCOUNT", raising=False)
    shown = python("-c", "import zoo, torch", OMP_DISPLAY_ENV="verbose").stderr
    if "GOMP_SPINCOUNT" not in shown:
        pytest.skip("torch does not use GNU OpenMP here")
    assert int(shown.split("GOMP_SPINCOUNT = '")[1].split("'")[0]) <= 10_000


@needs_gpu
def test_a_gpu_gives_the_cpus_gradient(job):
    on_cpu, on_gpu = gradient(job), gradient(job, Compute.choose("cuda", "fp32"))
    assert (on_cpu - on_gpu).norm() < 1e-2 * on_cpu.norm()


@needs_gpu
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("name", MODELS)
def test_a_gpu_trains_scores_and_predicts(name, precision, scenes, photo):
    preset, settings, branch = MODELS[name]
    machine, data = {"device": "cuda", "precision": precision}, scenes["search"]
    run = zoo.train(
        preset, {branch: data}, out="run", max_steps=4, settings=settings, **machine
    ).run
    assert zoo.evaluate(run, data, **machine).summary()["model"]
    maps = [
        model.predict(photo, TASK).density.ravel()
        for model in (zoo.load(run, **machine), zoo.load(run, "cpu", "fp32"))
    ]
    assert np.corrcoef(maps)[0, 1] > 0.999
