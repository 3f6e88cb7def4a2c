"""Counting parameters and multiply-accumulates by watching every operation that runs."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from zoo.batch import States
from zoo.interfaces import Stage
from zoo.model import Model, cuts
from zoo.parts import create
from zoo.spec import Spec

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
# Operations that only make, move or index values.
MOVING = (
    *("arange", "cat", "clone", "constant_pad", "copy", "embedding", "empty", "fill", "flip"),
    *(
        "floor_divide",
        "full",
        "gather",
        "index",
        "local_scalar",
        "new_",
        "ones",
        "pixel_",
        "repeat",
        "scalar_",
    ),
    *("split", "stack", "to_copy", "unsafe_", "zero"),
)


@dataclass(frozen=True)
class Cost:
    params: int = 0
    trainable: int = 0
    gmacs: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.params + other.params, self.trainable + other.trainable, self.gmacs + other.gmacs
        )


@dataclass(frozen=True)
class SplitCost:
    """The shared, otherwise trainable, stages as a share of one unshared branch; and all GMACs."""

    params_pct: float
    macs_pct: float
    trainable: int  # What a second branch has left to train.
    shared_gmacs: float
    branch_gmacs: float
    fixation_gmacs: float


@dataclass(frozen=True)
class Costs:
    spec: Spec
    branch: str
    modules: dict[str, Cost]
    splits: dict[str, SplitCost]
    uncounted: tuple[str, ...]  # Operations with no formula. Elementwise ones are never counted.
    output_shape: tuple[int, ...]

    @property
    def total(self) -> Cost:
        return sum(self.modules.values(), Cost())

    def as_dict(self) -> dict[str, Any]:
        def row(cost: Cost) -> dict[str, float]:
            return asdict(cost) | {"gflops": 2 * cost.gmacs}

        return {
            "model": self.spec.name,
            "branch": self.branch,
            "split": self.spec.split,
            "modules": {name: row(cost) for name, cost in self.modules.items()},
            "total": row(self.total),
            "sharing": asdict(self.splits[self.spec.split]),
            "splits": {name: asdict(split) for name, split in self.splits.items()},
            "uncounted": self.uncounted,
        }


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
        elif not (func.is_view or torch.Tag.pointwise in func.tags or name.startswith(MOVING)):
            self.uncounted.add(name)
        return result


@contextmanager
def _no_fused_attention() -> Iterator[None]:
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)


def count(spec: Spec, branch: str | None = None) -> Costs:
    """One image, one task and the first fixation step of one branch. Needs no weights."""
    name = spec.branch_name(branch)
    backbone = create("backbone", spec.backbone)
    model = Model(spec.with_branches({name: spec.branches[name]}), backbone=backbone).eval()
    tail, stages = model.branch(name), model.path(name)
    inner = [m for m in tail.fusion.modules() if m is not tail.fusion and hasattr(m, "group")]
    groups: dict[nn.Module, str] = {stage: stage.group for stage in stages}
    groups |= {module: str(module.group) for module in (tail.fusion, *inner)}
    groups |= {tail.task_encoder: tail.fusion.task_group, tail.decoder: tail.decoder.group}
    meter = Meter()
    for module in groups:
        meter.watch(module)
    meter.running.append(tail.fusion)  # `prepare` is the one step outside a module's `forward`.
    width, height = model.input_size(spec.input.size)
    images = torch.zeros(1, 3, height, width)
    states = States.of([0], tail.spec.tasks[:1], [np.full((1, 2), 0.5)], tail.fusion.memory)
    with torch.no_grad(), _no_fused_attention(), meter:
        prepared = tail.encode(model.encode(images))
        meter.per_fixation = True
        logits: Tensor = tail(prepared, states).logits

    def cost(module: nn.Module) -> Cost:
        apart = {p for m in inner for p in m.parameters()} if module is tail.fusion else set()
        own = [parameter for parameter in module.parameters() if parameter not in apart]
        return Cost(
            sum(parameter.numel() for parameter in own),
            sum(parameter.numel() for parameter in own if parameter.requires_grad),
            (meter.macs[module, False] + meter.macs[module, True]) / 1e9,
        )

    costs = {module: cost(module) for module in groups}
    modules = {
        group: sum((costs[module] for module in groups if groups[module] == group), Cost())
        for group in groups.values()
    }
    fixation = sum(macs for (_, each), macs in meter.macs.items() if each) / 1e9
    splits = {
        split: _split_cost(costs, {stage.name for stage in backbone.stages[:cut]}, fixation)
        for split, cut in cuts(backbone.stages).items()
    }
    uncounted = tuple(sorted(meter.uncounted))
    return Costs(spec, name, modules, splits, uncounted, tuple(logits.shape[1:]))


def _split_cost(costs: dict[nn.Module, Cost], names: set[str], fixation: float) -> SplitCost:
    def total(modules: Iterable[nn.Module]) -> Cost:
        return sum((costs[module] for module in modules), Cost())

    shared = [module for module in costs if isinstance(module, Stage) and module.name in names]
    saved = total(stage for stage in shared if not stage.frozen)
    alone = total(m for m in costs if not (isinstance(m, Stage) and m.frozen))
    return SplitCost(
        params_pct=100 * saved.trainable / max(alone.trainable, 1),
        macs_pct=100 * saved.gmacs / (alone.gmacs or 1),
        trainable=alone.trainable - saved.trainable,
        shared_gmacs=total(shared).gmacs,
        branch_gmacs=total(costs).gmacs - total(shared).gmacs - fixation,
        fixation_gmacs=fixation,
    )
