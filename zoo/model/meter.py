"""Counting multiply-accumulates by watching every operation that runs."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

aten = torch.ops.aten
# Multiply-accumulates of the operations that torch's own counter takes to be free.
FORMULAS: dict[Any, Callable[..., int]] = {
    aten._scaled_dot_product_flash_attention_for_cpu: lambda query, key, value, *_: (
        math.prod(query.shape[:-1]) * key.shape[-2] * (query.shape[-1] + value.shape[-1])
    ),
    aten._embedding_bag: lambda table, indices, *_: indices.numel() * table.shape[1],
    aten._embedding_bag_forward_only: lambda table, indices, *_: indices.numel() * table.shape[1],
    aten.grid_sampler_2d: lambda maps, grid, *_: 4 * maps.shape[1] * grid.numel() // 2,
}
# How the names start of operations that only make, move or index values.
MOVING = re.compile(
    "arange|cat|clone|constant_pad|copy|embedding|empty|fill|flip|floor_divide|full|gather|index|"
    "local_scalar|new_|ones|pixel_|repeat|scalar_|split|stack|to_copy|unsafe_|zero"
)


class Meter(TorchDispatchMode):
    """Adds each operation's multiply-accumulates to the module that is running."""

    def __init__(self) -> None:
        super().__init__()
        self.macs: Counter[tuple[nn.Module, bool]] = Counter()  # By module, and if per fixation.
        self.uncounted: set[str] = set()
        self.running: list[nn.Module] = []
        self.per_fixation = False

    def watch(self, module: nn.Module) -> None:
        def leave(*_: object) -> None:
            self.running.pop()

        module.register_forward_pre_hook(lambda *_: self.running.append(module))
        module.register_forward_hook(leave)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, kind = func(*args, **(kwargs or {})), func.overloadpacket
        name, account = kind.__name__.strip("_"), (self.running[-1], self.per_fixation)
        if kind in FORMULAS:
            self.macs[account] += FORMULAS[kind](*args)
        elif kind in flop_registry:
            self.macs[account] += flop_registry[kind](*args, **(kwargs or {}), out_val=result) // 2
        elif not (func.is_view or torch.Tag.pointwise in func.tags or MOVING.match(name)):
            self.uncounted.add(name)
        return result


@contextmanager
def no_fused_attention() -> Iterator[None]:
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)
