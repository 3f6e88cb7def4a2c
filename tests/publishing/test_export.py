"""Exported graphs give the model's answers, without torch."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import zoo
from helpers import TASK, TINY_HAT, document, python, refusal, small, untrained
from zoo.checkpoints.store import save
from zoo_plugins.decoders.conv import Conv

onnxruntime = pytest.importorskip("onnxruntime")
WITHOUT_TORCH = """
import sys
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession("glance.onnx")
np.save("found.npy", session.run(["log_density"], {"image": np.load("image.npy")})[0])
assert "torch" not in sys.modules
"""


def images(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def test_glance_runs_without_torch_at_another_batch_and_size():
    task = "how many persons can you see"  # Not a training prompt.
    assert document("export", "glance", "-o", "glance.onnx", "--task", task)["files"] == [
        "glance.onnx"
    ]
    np.save("image.npy", image := images(2, 3, 130, 610))
    python("-c", WITHOUT_TORCH)
    expected = zoo.load("glance", "cpu", "fp32").as_module(task)(torch.from_numpy(image))
    np.testing.assert_allclose(np.load("found.npy"), expected, atol=1e-3, rtol=0)
    assert sys.prefix.encode() not in Path("glance.onnx").read_bytes()


@pytest.mark.parametrize(
    "settings",
    [
        TINY_HAT | {"backbone.layers": 1},
        small(backbone="dinov2", fusion="trail", decoder="saccade")
        | {"input.keep_aspect": True, "fusion.memory": 4},
        small(backbone="dinov2") | {"backbone": "owlvit", "fusion": "match", "decoder": "guided"},
    ],
    ids=["hat", "glance", "seek"],
)
def test_the_two_graphs_of_a_scanpath_branch_give_predicts_answers(settings):
    Path("model").mkdir()
    save(untrained(zoo.build("hat", pretrained=False, settings=settings)), Path("model"))
    files = zoo.export("model", "a.onnx", task="cup").files
    assert files == ["a.onnx", "a.step.onnx"]
    encode, step = map(onnxruntime.InferenceSession, files)
    model = zoo.load("model", "cpu", "fp32")
    size = model.module.input_size((2, 3))
    pixels, history = (255 * images(*size[::-1], 3)).astype(np.uint8), images(9, 2)
    _, *encoded = encode.run(None, {"image": pixels.transpose(2, 0, 1)[None] / np.float32(255)})
    feed = {f"encoded_{index}": x for index, x in enumerate(encoded)}
    for count in (2, 9):
        density, stop = step.run(["log_density", "stop"], feed | {"history": history[None, :count]})
        expected = model.predict(pixels, "cup", history=history[:count] * size)
        logs = model.module.branch().log_weights(torch.from_numpy(expected.logits)[None])
        np.testing.assert_allclose(density.ravel(), logs.flatten().log_softmax(0), atol=1e-3)
        assert 1 / (1 + np.exp(-stop[0])) == pytest.approx(expected.stop, abs=1e-4)


def test_a_graph_that_differs_from_the_model_is_not_written(map_run, monkeypatch):
    forward = Conv.forward

    def fickle(self, fused, states):
        output = forward(self, fused, states)
        return type(output)(output.logits + torch.rand_like(output.logits))

    monkeypatch.setattr(Conv, "forward", fickle)
    assert "differs from the model's" in refusal("export", map_run, "-o", "a.onnx", "--task", TASK)
    assert not list(Path().iterdir())


def test_mistakes_are_refused_before_any_work(monkeypatch):
    Path("a.step.onnx").write_text("mine")
    assert "already exists" in refusal("export", "glance", "-o", "a.onnx", "--branch", "freeview")
    assert "ends in .onnx" in refusal("export", "glance", "-o", "a.pt")
    assert "--any-task" in refusal("export", "glance", "-o", "b.onnx", "--task", "find the dog")
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert "pip install onnx" in refusal("export", "glance", "-o", "b.onnx")
