"""What each module of a model costs, and what each split saves."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.batch import States
from zoo.config.parts import create
from zoo.config.spec import Spec
from zoo.interfaces import Stage
from zoo.model.meter import Meter, no_fused_attention
from zoo.model.network import Model, cuts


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
    with torch.no_grad(), no_fused_attention(), meter:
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
        for split, cut in cuts(backbone.stages, spec.split).items()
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
