"""Rewrites that make a frozen module faster, and leave its results as they are but for rounding.

A module may declare `activations = {"conv": "act"}`: the child `act` is all that reads the output
of the child `conv`, after any BatchNorm that is folded. The two then run as one kernel.
"""

import copy
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.interfaces import Stage
from zoo.runtime import winograd
from zoo.runtime.compute import Compute

M = TypeVar("M", bound=nn.Module)
Form = tuple[object, object, object, int]  # A convolution's padding, stride, dilation and groups.
POINTWISE: Form = ((0, 0), (1, 1), (1, 1), 1)
MANY_ROWS = 512
FUSABLE: dict[type, str] = {nn.ReLU: "relu", nn.SiLU: "swish"}  # By oneDNN's names.
IN_PLACE = {"none": nn.Identity(), "relu": nn.ReLU(inplace=True), "swish": nn.SiLU(inplace=True)}


class Packed(nn.Module):
    """Keeps its weights in the layout of its kernel, which torch would remake at every call."""

    activation = "none"
    _packed: tuple[object, Tensor] | None = None

    def packed(self, case: object, pack: Callable[[], Tensor]) -> Tensor:
        """Only the latest `case` is kept."""
        kept = self._packed
        if kept is None or kept[0] != case:
            kept = self._packed = case, pack()
        return kept[1]

    def convolve(self, maps: Tensor, weight: Tensor, bias: Tensor | None, form: Form) -> Tensor:
        """oneDNN's layout depends on the shape and the threads. A wrong one is far slower."""
        maps = maps.to(weight.dtype).contiguous(memory_format=torch.channels_last)
        pack = partial(torch.ops.mkldnn._reorder_convolution_weight, weight, *form, maps.shape)
        packed = self.packed((maps.shape, torch.get_num_threads()), pack)
        return torch.ops.mkldnn._convolution_pointwise.default(
            maps, packed, bias, *form, self.activation, [], ""
        )


class PackedConv(Packed, nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if winograd.suits(self, input):
            kernels = self.packed("winograd", partial(winograd.kernels_of, self))
            return IN_PLACE[self.activation](winograd.convolve(input, kernels, self.bias))
        form = (self.padding, self.stride, self.dilation, self.groups)
        return self.convolve(input, self.weight, self.bias, form)


class PackedLinear(Packed, nn.Linear):
    """In float32, torch's own product is faster for few rows, and a 1×1 convolution for many."""

    def forward(self, input: Tensor) -> Tensor:
        if self.weight.dtype != torch.float32:
            pack = partial(torch.ops.mkldnn._reorder_linear_weight, self.weight)
            rows, packed = input.to(self.weight.dtype), self.packed("matrix", pack)
            return torch.ops.mkldnn._linear_pointwise.default(
                rows, packed, self.bias, self.activation, [], ""
            )
        if input.numel() < MANY_ROWS * self.in_features:
            return IN_PLACE[self.activation](functional.linear(input, self.weight, self.bias))
        maps = input.reshape(1, 1, -1, self.in_features).permute(0, 3, 1, 2)
        maps = self.convolve(maps, self.weight[:, :, None, None], self.bias, POINTWISE)
        return maps.permute(0, 2, 3, 1).view(*input.shape[:-1], -1)


def frozen_copy(module: M, compute: Compute) -> M:
    """A copy to run without gradients under `compute.autocast()`. `module` is left untouched."""
    shared = {id(p): nn.Parameter(p.detach(), False) for p in module.parameters()}
    module = copy.deepcopy(module, shared).eval()
    for stage in [m for m in module.modules() if isinstance(m, Stage) and m.foldable]:
        _fold_batch_norms(stage)
    faster = _working_forms(compute)
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            layer.to(compute.dtype)
        if type(layer) in faster and _is_plain(layer):
            layer.__class__ = faster[type(layer)]
    for parent in list(module.modules()):
        _fuse_activations(parent)
    return compute.place(module)


def _working_forms(compute: Compute) -> dict[type, type]:
    """The packed layers call private operators of torch, so each must first pass a probe."""
    if not compute.has_onednn:
        return {}
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        layers = {PackedLinear: nn.Linear(8, 8), PackedConv: nn.Conv2d(8, 8, 3, padding=1)}
        inputs = torch.randn(1, 8, MANY_ROWS // 8, 8)
    return {
        type(layer): packed
        for packed, layer in layers.items()
        if _agrees(layer.requires_grad_(False), packed, inputs, compute.dtype)
    }


def _agrees(plain: nn.Module, packed: type, inputs: Tensor, dtype: torch.dtype) -> bool:
    fast = copy.deepcopy(plain).to(dtype)
    fast.__class__ = packed
    try:
        for kind, name in {nn.Identity: "none", **FUSABLE}.items():
            vars(fast)["activation"] = name
            expected = kind()(plain(inputs)).float()
            if not fast(inputs).float().allclose(expected, atol=0.05):
                return False
    except Exception:  # A private operator may fail in any way.
        return False
    return True


def _is_plain(layer: nn.Module) -> bool:
    if not isinstance(layer, nn.Conv2d):
        return True
    return layer.padding_mode == "zeros" and not isinstance(layer.padding, str)


def _fold_batch_norms(stage: Stage) -> None:
    for parent in list(stage.modules()):
        for (name, conv), (norm_name, norm) in list(pairwise(parent.named_children())):
            if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                setattr(parent, name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())


def _fuse_activations(parent: nn.Module) -> None:
    children = parent._modules
    pairs = (
        pairwise(list(children))
        if type(parent) is nn.Sequential
        else vars(parent).get("activations", {}).items()
    )
    for name, after in pairs:
        layer, kind = children[name], type(children[after])
        if isinstance(layer, Packed) and kind in FUSABLE:
            layer.activation = FUSABLE[kind]
            setattr(parent, after, nn.Identity())
