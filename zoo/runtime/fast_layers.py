"""Rewrites that make a frozen module faster, and leave its results as they are but for rounding.

A module may declare `activations = {"conv": "act"}`: the child `act` is all that reads the output
of the child `conv`, after any BatchNorm that is folded. The two then run as one kernel.
"""

import copy
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn

from zoo.interfaces import Stage
from zoo.runtime.compute import Compute

M = TypeVar("M", bound=nn.Module)
FUSABLE: dict[type, str] = {nn.ReLU: "relu", nn.SiLU: "swish"}


class PackedLinear(nn.Linear):
    """Keeps its weights in oneDNN's own layout, which torch would remake at every call."""

    packed: Tensor | None = None
    activation = "none"

    def forward(self, input: Tensor) -> Tensor:
        if self.packed is None:
            self.packed = torch.ops.mkldnn._reorder_linear_weight(self.weight)
        rows = input.to(self.packed.dtype)
        return torch.ops.mkldnn._linear_pointwise.default(
            rows, self.packed, self.bias, self.activation, [], ""
        )


class PackedConv(nn.Conv2d):
    packed: Tensor | None = None
    activation = "none"

    def forward(self, input: Tensor) -> Tensor:
        form = (self.padding, self.stride, self.dilation, self.groups)
        maps = input.to(self.weight.dtype).contiguous(memory_format=torch.channels_last)
        if self.packed is None:
            self.packed = torch.ops.mkldnn._reorder_convolution_weight(
                self.weight, *form, maps.shape
            )
        return torch.ops.mkldnn._convolution_pointwise.default(
            maps, self.packed, self.bias, *form, self.activation, [], ""
        )


def frozen_copy(module: M, compute: Compute) -> M:
    """A copy to run without gradients under `compute.autocast()`. `module` is left untouched."""
    shared = {id(p): nn.Parameter(p.detach(), False) for p in module.parameters()}
    module = copy.deepcopy(module, shared).eval()
    for stage in [m for m in module.modules() if isinstance(m, Stage) and m.foldable]:
        _fold_batch_norms(stage)
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            layer.to(compute.dtype)
        if compute.has_onednn and type(layer) is nn.Linear:
            layer.__class__ = PackedLinear
        elif compute.has_onednn and type(layer) is nn.Conv2d and _is_plain(layer):
            layer.__class__ = PackedConv
    for parent in list(module.modules()):
        _fuse_activations(parent)
    return compute.place(module)


def _is_plain(conv: nn.Conv2d) -> bool:
    return conv.padding_mode == "zeros" and not isinstance(conv.padding, str)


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
        if isinstance(layer, PackedLinear | PackedConv) and kind in FUSABLE:
            layer.activation = FUSABLE[kind]
            setattr(parent, after, nn.Identity())
