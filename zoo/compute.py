"""Where and at what precision a model runs."""

import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import torch
from torch import nn

from zoo.errors import ZooError, brief, unknown
from zoo.interfaces import Stage

M = TypeVar("M", bound=nn.Module)
PRECISIONS = ("auto", "fp32", "bf16")


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, device: str | torch.device | None = None, precision: str = "auto") -> "Compute":
        """By default the best device present, in bfloat16 where it has instructions for that."""
        if precision not in PRECISIONS:
            raise unknown("precision", precision, PRECISIONS)
        if device in (None, "auto"):
            device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            chosen = torch.empty(0, device=device).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise ZooError(
                f"The device '{device}' cannot be used: {brief(error)} Try --device cpu."
            ) from error
        low = precision == "bf16" or (precision == "auto" and _has_bfloat16(chosen))
        return cls(chosen, torch.bfloat16 if low else torch.float32)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def place(self, module: M) -> M:
        module.to(self.device)
        for layer in module.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
        return module

    def frozen_copy(self, module: M) -> M:
        """A copy for inference under `autocast`, with BatchNorm folded and weights already cast."""
        shared = {id(p): nn.Parameter(p.detach(), False) for p in module.parameters()}
        module = copy.deepcopy(module, shared).eval()
        for stage in [m for m in module.modules() if isinstance(m, Stage) and m.foldable]:
            _fold_batch_norms(stage)
        for layer in module.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
                layer.to(self.dtype)
        return self.place(module)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _fold_batch_norms(stage: Stage) -> None:
    for parent in list(stage.modules()):
        for (name, conv), (norm_name, norm) in list(pairwise(parent.named_children())):
            if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                setattr(parent, name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())
