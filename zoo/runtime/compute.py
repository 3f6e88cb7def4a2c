"""Where and at what precision a model runs."""

from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import nn

from zoo.errors import ZooError, brief, unknown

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

    @property
    def has_onednn(self) -> bool:
        """Whether this is an x86 CPU whose oneDNN kernels take this precision."""
        x86 = self.device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith(
            "AVX"
        )
        takes = self.dtype == torch.float32 or _has_bfloat16(self.device)
        return x86 and takes and torch.backends.mkldnn.is_available()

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
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
