"""Contract checks for parts. Each raises `AssertionError` with what to fix.

Call them from a plugin's tests, with the registered name and any options:
`check_backbone("patches", width=8)`. They download nothing.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.batch import Fused, Output, States, Targets
from zoo.config.parts import complete, create
from zoo.config.spec import Part
from zoo.data.records import Scanpath
from zoo.interfaces import Backbone, Decoder, FusedShape, Fusion, Loss, Shape, Stage, TaskEncoder
from zoo.model.network import Model, Stages, run_stages, sharing_rule, split_names
from zoo.runtime.compute import Compute
from zoo.runtime.fast_layers import frozen_copy

PROMPTS = ("first task", "second task")
FEATURES = {"a": Shape(24, 4), "b": Shape(40, 16)}
HEIGHT, WIDTH = 64, 96


def _require(holds: object, fix: str) -> None:
    if not holds:
        raise AssertionError(fix)


def _differ(first: Tensor, second: Tensor) -> bool:
    return not torch.allclose(first, second, atol=1e-6, rtol=1e-5)


def _build(kind: str, base: type, name: str, options: dict[str, Any], *shapes: Any) -> Any:
    torch.manual_seed(0)
    part = create(kind, complete(kind, Part(part=name, **options)), *shapes)
    _require(isinstance(part, base), f"Make '{name}' a subclass of zoo.interfaces.{base.__name__}.")
    return part.eval() if isinstance(part, nn.Module) else part


def _all_learn(module: nn.Module, *outputs: Tensor | None) -> None:
    total = sum((x * torch.randn_like(x)).sum() for x in outputs if x is not None)
    if isinstance(total, Tensor) and total.requires_grad:
        total.backward()
    idle = [name for name, p in module.named_parameters() if p.requires_grad and p.grad is None]
    _require(not idle, f"These parameters get no gradient: {idle[:5]}. Use, freeze or remove them.")


def _states(memory: int, rows: Sequence[int] = range(4)) -> States:
    """State 1 differs from state 0 in its task, 2 in its history, and 3 in its image."""
    histories = [np.array([[0.5, 0.5], last]) for last in ([0.1, 0.2], [0.8, 0.9])]
    table = [
        (0, 0, histories[0]),
        (0, 1, histories[0]),
        (0, 0, histories[1]),
        (1, 0, np.full((9, 2), 0.3)),
    ]
    images, tasks, pasts = zip(*(table[row] for row in rows), strict=True)
    return States.of(images, [PROMPTS[task] for task in tasks], pasts, memory)


def check_backbone(name: str, /, **options: Any) -> None:
    backbone: Backbone = _build("backbone", Backbone, name, options)
    known, stages = {"image"}, Stages(backbone.stages).eval()
    _require(len(list(stages.children())) == len(backbone.stages), "Give each stage its own name.")
    for stage in backbone.stages:
        _require(
            known >= set(stage.reads), f"The stage '{stage.name}' reads what none before it writes."
        )
        known |= set(stage.writes)
    _require(
        backbone.features and known >= set(backbone.features), "Declare features that stages write."
    )
    images = torch.rand(2, 3, 224, 224)
    maps = run_stages(stages.list, {"image": images}, backbone.features)
    alone = run_stages(stages.list, {"image": images[:1]}, backbone.features)
    with torch.no_grad():
        fast = frozen_copy(stages, Compute.choose("cpu", "fp32"))
        folded = run_stages(fast.list, {"image": images}, backbone.features)
    for key, shape in backbone.features.items():
        wanted = (2, shape.channels, *(224 / shape.stride,) * 2)
        close = maps[key].ndim == 4 and np.allclose(maps[key].shape, wanted, atol=0.99, rtol=0)
        _require(close, f"'{key}' has the shape {tuple(maps[key].shape)}, but declares {shape}.")
        slack = 1e-3 * float(maps[key].detach().abs().max())
        _require(
            (maps[key][:1] - alone[key]).abs().max() <= slack,
            f"'{key}' depends on the other images in the batch.",
        )
        _require(
            (maps[key] - folded[key]).abs().max() <= slack,
            f"'{key}' changes when BatchNorm is folded. Set foldable=False.",
        )
    _all_learn(stages, *maps.values())


def check_task_encoder(name: str, /, **options: Any) -> None:
    encoder: TaskEncoder = _build("task_encoder", TaskEncoder, name, options, 16, PROMPTS)
    vectors = encoder([*PROMPTS, PROMPTS[0]])
    _require(
        vectors.shape == (3, 16),
        f"Return [prompts, dim], here (3, 16), not {tuple(vectors.shape)}.",
    )
    _require(not _differ(vectors[0], vectors[2]), "The same prompt must give the same vector.")
    twin = create("task_encoder", Part(part=name, **options), 16, PROMPTS).eval()
    twin.load_state_dict(encoder.state_dict())
    _require(
        not _differ(twin(PROMPTS), vectors[:2]),
        "Keep all state in parameters or persistent buffers.",
    )
    for key in encoder.per_prompt:
        _require(
            len(encoder.state_dict().get(key, ())) == 2, f"'{key}' must have a row for each prompt."
        )
    _all_learn(encoder, vectors)


def check_fusion(name: str, /, **options: Any) -> None:
    fusion: Fusion = _build("fusion", Fusion, name, options, FEATURES)
    _require(
        set(fusion.reads) <= set(FEATURES), "Pick maps with finest() or coarsest(), not by name."
    )
    shapes = [FEATURES[key] for key in fusion.reads]
    prepared = fusion.prepare(
        *(torch.randn(2, s.channels, HEIGHT // s.stride, WIDTH // s.stride) for s in shapes)
    )
    tasks, shape = torch.randn(2, fusion.task_dim), fusion.shape
    fused: Fused = fusion(prepared, tasks, _states(fusion.memory))
    maps, query = fused.dense()[fused.index], fused.query
    wanted = (4, shape.channels, HEIGHT // shape.stride, WIDTH // shape.stride)
    _require(
        maps.shape == wanted,
        f"The states' maps are {tuple(maps.shape)}, but {shape} means {wanted}.",
    )
    _require(query.shape == (4, shape.query), f"Return a query of [states, {shape.query}].")
    _require(_differ(query[0], query[1]), "The query ignores the task.")
    _require(_differ(maps[0], maps[3]), "The maps ignore which image a state belongs to.")
    carrier = maps if shape.conditioned else query
    _require(
        _differ(carrier[0], carrier[1]), "The maps ignore the task: declare conditioned=False."
    )
    _require(
        _differ(carrier[0], carrier[2]) == (fusion.memory > 0),
        "Declare a memory exactly if the history is used.",
    )
    alone: Fused = fusion(prepared, tasks[:1], _states(fusion.memory, [0]))
    _require(
        torch.allclose(alone.query[0], query[0], atol=1e-4),
        "A state depends on the others. Mask with states.valid.",
    )
    vectors = torch.randn(4, 1, shape.channels)
    product = torch.einsum("skc,schw->skhw", vectors, maps)
    _require(
        torch.allclose(fused.dot(vectors), product, atol=1e-3), "dot() must agree with dense()."
    )
    _all_learn(fusion, maps, query)


def check_decoder(name: str, /, **options: Any) -> None:
    for conditioned in (True, False):
        shape = FusedShape(24, 8, 20, conditioned, memory=0 if conditioned else 3)
        decoder: Decoder = _build("decoder", Decoder, name, options, shape)
        fused = Fused(torch.randn(2, 24, 8, 12), torch.tensor([0, 0, 0, 1]), torch.randn(4, 20))
        output = decoder(fused, _states(shape.memory))
        logits, stop = output.logits, output.stop
        _require(logits.ndim == 3 and len(logits) == 4, "Return logits of [states, height, width].")
        _require(
            (stop is not None) == decoder.stops, "Set `stops` exactly if there is a stop logit."
        )
        _require(stop is None or stop.shape == (4,), "Return one stop logit for each state.")
        _require(_differ(logits[0], logits[3]), "Give each state the map that fused.index names.")
        _require(
            conditioned or _differ(logits[0], logits[1]),
            "Use the query when the maps are not conditioned.",
        )
        training = decoder.train()(fused, _states(shape.memory))
        _require(
            training.logits.shape == logits.shape,
            "Return the same outputs in training and evaluation.",
        )
        _check_further(decoder, output)
        _all_learn(decoder, logits, *output.named.values())


def _check_further(decoder: Decoder, output: Output) -> None:
    for name, values in output.named.items():
        _require(values.shape[:1] == (4,), f"Give the output '{name}' a row for each state.")
    path = Scanpath("viewer", np.full((3, 2), 0.5))
    for name, loss in decoder.output_losses().items():
        _require(name in output.named, f"'{name}' has a loss, but is not in `Output.further`.")
        labels = [loss.label(path, seen) for seen in (1, 2, 3, 3)]
        truth = torch.tensor([1.0 if label is None else float(label) for label in labels])
        losses = loss(output.named[name].float(), truth)
        _require(
            losses.shape == (4,) and losses.isfinite().all(),
            f"The loss of '{name}' must give one finite value for each state.",
        )


def check_sharing(name: str, stages: Sequence[Stage] | None = None) -> None:
    """On `stages`, or on six layers that declare the cuts `es_1_5` to `es_6_0`."""
    stages = stages or [
        Stage(f"layer{k}", nn.Linear(1, 1), ["x"], ["x"], f"es_{k}_{6 - k}") for k in range(1, 7)
    ]
    found = [sharing_rule(split).cut(stages) for split in split_names(name, stages)]
    _require(
        set(found) <= {None, *range(len(stages) + 1)},
        "Return a count of stages, or None if there is no such cut.",
    )
    _require(
        set(found) - {None}, f"'{name}' never cuts. Pass `stages` if it needs a certain backbone's."
    )


def check_loss(name: str, /, **options: Any) -> None:
    loss: Loss = _build("loss", Loss, name, options)
    _require(
        getattr(loss, "takes", None) in ("maps", "scanpaths"),
        "Set `takes` to 'maps' or 'scanpaths'.",
    )
    _require(
        getattr(loss, "link", None) in ("sigmoid", "softmax"),
        "Set `link` to 'sigmoid' or 'softmax'.",
    )
    peak = torch.zeros(2, 16, 24)
    peak[:, 4, 6] = 1
    truth = peak if loss.takes == "maps" else torch.tensor([[6.5 / 24, 4.5 / 16]] * 2)
    logits = 12 * torch.stack([peak[0], peak[1].flip(0)]) - 8
    values = loss(logits, Targets(truth, (WIDTH, HEIGHT)))
    _require(
        values.shape == (2,) and values.isfinite().all(), "Return one finite value for each state."
    )
    _require(values[0] < values[1], "A peak in the right place must cost less than one elsewhere.")


def check_model(model: Model, sees_task: bool = True) -> None:
    """Whole branches: none ignores its task, or a history that it says it uses."""
    images = torch.rand(2, 3, *model.input_size((4, 3))[::-1])
    for name, spec in model.spec.branches.items():
        memory, tasks = model.branch(name).fusion.memory, spec.tasks[:2]
        pasts = [np.array([[0.5, 0.5], last]) for last in ([0.1, 0.2], [0.1, 0.2], [0.8, 0.9])]
        states = States.of([0, 0, 0], [tasks[0], tasks[-1], tasks[0]], pasts, memory)
        with torch.no_grad():
            logits = model.eval()(images, {name: states})[name].logits
        first, other_task, other_past = logits - logits.mean()
        _require(
            _differ(first, other_task) == (sees_task and len(tasks) > 1),
            f"'{name}' ignores its task, or should.",
        )
        _require(
            _differ(first, other_past) == (memory > 0),
            f"'{name}' does not use history as it declares.",
        )
