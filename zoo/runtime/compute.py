"""Where and at what precision a model runs."""

import logging
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.errors import ZooError, brief, unknown
from zoo.runtime.memory import keep_freed_memory

M = TypeVar("M", bound=nn.Module)
PRECISIONS = ("auto", "fp32", "bf16")
log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, device: str | torch.device | None = None, precision: str = "auto") -> "Compute":
        """By default the best device that works, in bfloat16 where it has instructions for it."""
        if precision not in PRECISIONS:
            raise unknown("precision", precision, PRECISIONS)
        if device in (None, "auto"):
            device = _default_device()
        try:
            chosen = torch.empty(0, device=device).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise ZooError(
                f"The device '{device}' cannot be used: {brief(error)} Try --device cpu."
            ) from error
        if chosen.type == "cpu":
            keep_freed_memory()
        low = precision == "bf16" or (precision == "auto" and _has_bfloat16(chosen))
        return cls(chosen, torch.bfloat16 if low else torch.float32)

    @property
    def has_onednn(self) -> bool:
        """Whether this is an x86 CPU whose oneDNN kernels take this precision."""
        if self.device.type != "cpu" or not torch.backends.mkldnn.is_available():
            return False
        takes = self.dtype == torch.float32 or _has_bfloat16(self.device)
        return takes and torch.backends.cpu.get_cpu_capability().startswith("AVX")

    @property
    def images_at_once(self) -> int:
        """For inference. A CPU gains nothing from a batch."""
        return 1 if self.device.type == "cpu" else 16

    @property
    def fixed_shapes(self) -> bool:
        """Whether to pad batches to a few shapes. A CPU would only pay for the padding."""
        return self.device.type != "cpu"

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def place(self, module: M) -> M:
        module.to(self.device)
        for layer in module.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
        return module


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def _default_device() -> torch.device | str:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None:
        return "cpu"
    try:
        torch.testing.assert_close(_trial(accelerator), _trial("cpu"), atol=0.05, rtol=0.05)
    except (RuntimeError, AssertionError, TypeError) as error:
        log.warning("Using the CPU, because '%s' fails a trial: %s", accelerator, brief(error))
        return "cpu"
    return accelerator


@torch.inference_mode(False)
@torch.enable_grad()
def _trial(device: torch.device | str) -> Tensor:
    """A gradient through the kinds of operation that models need and that devices may lack."""
    start = torch.arange(128.0, device=device).sin().view(1, 2, 8, 8).requires_grad_()
    maps = functional.conv2d(start, start.view(2, 2, 4, 8), padding="valid").tanh()
    maps = start + functional.interpolate(maps, 8, mode="bicubic")
    maps = functional.grid_sample(maps, start.permute(0, 2, 3, 1), align_corners=False)
    maps = functional.scaled_dot_product_attention(maps, maps, functional.group_norm(maps, 1))
    return torch.autograd.grad(maps.square().mean(), start)[0].cpu()
