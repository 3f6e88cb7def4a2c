"""The faster forms of layers must give the plain ones' results."""

import pytest
import torch
from torch import nn

from zoo.runtime import winograd
from zoo.runtime.compute import Compute
from zoo.runtime.fast_layers import MANY_ROWS, frozen_copy
from zoo.runtime.threads import threads

CPU = Compute.choose("cpu", "fp32")


def absent(*_):
    raise AttributeError("no such operator")


@pytest.mark.parametrize(
    ("operator", "plain_layers"),
    [("_reorder_linear_weight", 0), ("_reorder_convolution_weight", 4)],
)
@pytest.mark.parametrize("broken", [absent, lambda weight, *_: -weight])
def test_a_private_operator_that_fails_its_probe_is_not_used(
    operator, plain_layers, broken, monkeypatch
):
    """In float32 both layers need the convolution's operator, and neither needs the other."""
    plain = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Linear(6, 5), nn.SiLU())
    images = torch.rand(1, 3, 8, 8)
    monkeypatch.setattr(torch.ops.mkldnn, operator, broken)
    fast = frozen_copy(plain, CPU)
    torch.testing.assert_close(fast(images), plain(images))
    if CPU.has_onednn:
        same = [type(a) is type(b) for a, b in zip(fast, plain, strict=True)]
        assert same.count(True) == plain_layers


@pytest.mark.parametrize("broken", [absent, lambda weight, *_: -weight])
def test_a_failing_linear_operator_is_not_used_in_bfloat16(broken, monkeypatch):
    monkeypatch.setattr(torch.ops.mkldnn, "_reorder_linear_weight", broken)
    [fast] = frozen_copy(nn.Sequential(nn.Linear(6, 5)), Compute.choose("cpu", "bf16"))
    assert type(fast) is nn.Linear


@pytest.mark.parametrize("activation", [nn.Identity, nn.ReLU, nn.SiLU])
def test_one_copy_serves_every_shape(activation):
    conv = nn.Sequential(nn.Conv2d(128, 130, 3, padding=1), activation())
    linear = nn.Sequential(nn.Linear(16, 24), activation())
    for plain, shapes in (
        (conv, [(1, 128, 5, 6), (2, 128, 23, 30), (1, 128, 6, 5)]),
        (linear, [(1, 16), (3, MANY_ROWS, 16), (MANY_ROWS + 1, 16), (2, 5, 16)]),
    ):
        fast = frozen_copy(plain, CPU)
        for inputs in map(torch.randn, shapes):
            torch.testing.assert_close(fast(inputs), plain(inputs), atol=5e-5, rtol=0)


@pytest.mark.skipif(not CPU.has_onednn, reason="needs oneDNN")
def test_weights_are_packed_again_only_for_another_shape_or_count_of_threads(monkeypatch):
    fast, packings = frozen_copy(nn.Sequential(nn.Conv2d(8, 8, 3)), CPU), []
    pack = torch.ops.mkldnn._reorder_convolution_weight
    monkeypatch.setattr(
        torch.ops.mkldnn, "_reorder_convolution_weight", lambda *a: packings.append(a) or pack(*a)
    )
    counts = []
    for count, side in [(1, 8), (1, 8), (2, 8), (2, 8), (2, 9)]:
        with threads(count):
            fast(torch.rand(1, 8, side, side))
        counts.append(len(packings))
    assert counts == [1, 1, 2, 2, 3]


def test_winograd_gives_the_convolutions_gradients():
    conv, maps = nn.Conv2d(4, 6, 3, padding=1), torch.randn(2, 4, 9, 14, requires_grad=True)
    weights = torch.randn(2, 6, 9, 14)
    plain, fast = (
        torch.autograd.grad(output, [maps, *conv.parameters()], weights)
        for output in (conv(maps), winograd.convolve(maps, winograd.kernels_of(conv), conv.bias))
    )
    torch.testing.assert_close(fast, plain, atol=2e-4, rtol=0)
