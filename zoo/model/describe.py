"""What `zoo build` shows and writes."""

from pathlib import Path
from typing import Any

import yaml
from torch import nn

from zoo.config.presets import Choice
from zoo.config.spec import Spec
from zoo.io.files import refuse_taken, write_text
from zoo.model.costs import count
from zoo.model.network import Model, Stages


def _sizes(module: nn.Module) -> dict[str, int]:
    return {
        "params": sum(p.numel() for p in module.parameters()),
        "trainable": sum(p.numel() for p in module.parameters() if p.requires_grad),
    }


def describe(spec: Spec) -> dict[str, Any]:
    """Each branch is run once, so a model that is described is known to work."""
    model = Model(spec)
    width, height = model.input_size(spec.input.size)

    def shape(channels: int, stride: int) -> str:
        return f"{channels}x{round(height / stride)}x{round(width / stride)}"

    branches = {}
    for name, parts in spec.branches.items():
        tail = model.branch(name)
        fused = tail.fusion.shape
        maps = [model.shapes[key] for key in dict.fromkeys(tail.fusion.reads)]
        rows = {
            "backbone": (
                spec.backbone,
                Stages(model.path(name)),
                ", ".join(shape(m.channels, m.stride) for m in maps),
            ),
            "task_encoder": (parts.task_encoder, tail.task_encoder, str(tail.task_encoder.dim)),
            "fusion": (
                parts.fusion,
                tail.fusion,
                f"{shape(fused.channels, fused.stride)}, query {fused.query}",
            ),
            "decoder": (
                parts.decoder,
                tail.decoder,
                "x".join(map(str, (1, *count(spec, name).output_shape))),
            ),
        }
        branches[name] = {
            "parts": [
                {"kind": kind, "part": part.part, "output": output, **_sizes(module)}
                for kind, (part, module, output) in rows.items()
            ],
            "uses_history": tail.fusion.memory > 0,
            "memory": tail.fusion.memory,
            "can_stop": tail.decoder.stops,
        }
    whole = {"model": spec.name, "input": [width, height], "split": spec.split, **_sizes(model)}
    return whole | {"branches": branches, "spec": spec.model_dump(mode="json")}


def write_spec(choice: Choice, path: Path) -> None:
    """A file that stands wherever a preset's name does, flags included."""
    refuse_taken(path)
    document = choice.spec().model_dump(mode="json") | choice.extras().model_dump(mode="json")
    write_text(
        path, yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    )
