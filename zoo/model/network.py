"""The one model class: shared stages, then a tail for each branch."""

import copy
import math
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn

from zoo.batch import Labels, Output, States
from zoo.config.parts import create
from zoo.config.spec import BranchSpec, Spec
from zoo.errors import ZooError, listing, unknown
from zoo.interfaces import Backbone, Decoder, Features, Fusion, Loss, Sharing, Stage, TaskEncoder
from zoo.model.durations import DurationHead, DurationLoss
from zoo.registry import catalog

MAX_ASPECT = 4.0


def needed(stages: Sequence[Stage], wanted: Iterable[str]) -> tuple[list[Stage], set[str]]:
    """The stages that the `wanted` features depend on, and the features that those start from."""
    live, kept = set(wanted), []
    for stage in reversed(stages):
        if live.intersection(stage.writes):
            live = live.difference(stage.writes).union(stage.reads)
            kept.append(stage)
    return kept[::-1], live


def run_stages(stages: Sequence[Stage], features: Features, wanted: Iterable[str]) -> Features:
    """The `wanted` features, from those of `stages` that they need."""
    for stage in needed(stages, wanted)[0]:
        features = stage(features)
    return {name: features[name] for name in wanted}


def frozen_front(stages: Sequence[Stage]) -> list[Stage]:
    return list(takewhile(lambda stage: stage.frozen, stages))


def sharing_rule(name: str) -> Sharing:
    return catalog().get("sharing", name).load()(name)


def split_names(rule: str, stages: Sequence[Stage]) -> list[str]:
    """A registered rule's name, or if it stands for a pattern, the stages' cuts that match."""
    entry = catalog().get("sharing", rule)
    if "pattern" not in entry.facts or rule != entry.name:
        return [rule]
    declared = [stage.cut for stage in reversed(stages) if stage.cut]
    return [name for name in declared if re.fullmatch(entry.facts["pattern"], name)]


def cuts(stages: Sequence[Stage], *also: str) -> dict[str, int]:
    """How many stages each split that this backbone has would share, those named `also` too."""
    names = [name for rule in catalog().usable("sharing") for name in split_names(rule, stages)]
    found = {name: sharing_rule(name).cut(stages) for name in (*names, *also)}
    return {n: max(cut, len(frozen_front(stages))) for n, cut in found.items() if cut is not None}


class Stages(nn.Module):
    """Stages in order, each under its own name, so that weights can move between splits."""

    def __init__(self, stages: Iterable[Stage]) -> None:
        super().__init__()
        self.list = list(stages)
        for stage in self.list:
            self.add_module(stage.name, stage)


class Branch(nn.Module):
    def __init__(self, spec: BranchSpec, backbone: Backbone, cut: int) -> None:
        super().__init__()
        self.spec = spec
        fusion: Fusion = create("fusion", spec.fusion, backbone.features)
        private, self.reads = needed(backbone.stages[cut:], fusion.reads)
        self.private = Stages(copy.deepcopy(private))
        reads_text = catalog().get("task_encoder", spec.task_encoder.part).load().reads_text
        wordings = [p for t in spec.tasks for p in spec.train.paraphrases.get(t, ()) if reads_text]
        prompts = list(dict.fromkeys([*spec.tasks, *wordings]))
        self.task_encoder: TaskEncoder = create(
            "task_encoder", spec.task_encoder, fusion.task_dim, prompts
        )
        self.fusion = fusion
        self.decoder: Decoder = create("decoder", spec.decoder, fusion.shape)
        self.loss: Loss = create("loss", spec.loss)
        self.output_losses = self.decoder.output_losses()
        self.durations = None
        if spec.durations:
            if not fusion.memory:
                raise ZooError("Only a branch that uses history can have durations.")
            self.durations = DurationHead(fusion.shape, fusion.task_dim)
            self.output_losses["duration"] = DurationLoss()
        # What each dataset adds to the task's vector. The neutral setting adds nothing.
        shifts = torch.zeros(len(spec.datasets), fusion.task_dim)
        self.dataset_vectors = nn.Parameter(shifts) if spec.datasets else None

    def dataset_index(self, name: str | None) -> int:
        """What `States` takes for a dataset that the branch knows, or for None, the neutral one."""
        if name is not None and name not in self.spec.datasets:
            raise unknown("dataset", name, self.spec.datasets)
        return 0 if name is None else 1 + self.spec.datasets.index(name)

    def encode(self, features: Features, stages: Sequence[Stage] | None = None) -> Any:
        """The work for each image: `stages` (the private ones), then the fusion's preparation."""
        stages = self.private.list if stages is None else stages
        maps = run_stages(stages, features, self.fusion.reads)
        return self.fusion.prepare(*(maps[name] for name in self.fusion.reads))

    def forward(self, prepared: Any, states: States) -> Output:
        """The work for each state."""
        return self.answer(prepared, self.task_vectors(states), states)

    def task_vectors(self, states: States) -> Tensor:
        """[T, task_dim], for the prompts and their datasets."""
        tasks = self.task_encoder(states.prompts)
        if self.dataset_vectors is None:
            return tasks
        return tasks + nn.functional.pad(self.dataset_vectors, (0, 0, 1, 0))[states.task_dataset]

    def answer(self, prepared: Any, tasks: Tensor, states: States) -> Output:
        """The part of `forward` that reads only tensors, and no prompt."""
        fused = self.fusion(prepared, tasks, states)
        output = self.decoder(fused, states)
        further = {name: values.float() for name, values in output.further.items()}
        if self.durations is not None:
            further["duration"] = self.durations(fused, tasks, states)
        stop = None if output.stop is None else output.stop.float()
        return Output(output.logits.float(), stop, further)

    def log_weights(self, logits: Tensor, dataset: int = 0) -> Tensor:
        """The logarithm of the density under one `dataset_index`, but for a constant."""
        logs = self.loss.log_weights(logits)
        tuned = dataset > 0 and self.spec.datasets[dataset - 1] not in self.spec.untuned
        temperature = 1 if tuned else self.spec.neutral_temperature
        return logs if temperature == 1 else logs / temperature

    def objective(self, output: Output, labels: Labels) -> Tensor:
        """The weighted sum of all the losses over all the states."""
        total = (self.loss(output.logits, labels.targets) * labels.target_weights).sum()
        for name, values in labels.values.items():
            losses = self.output_losses[name](output.named[name], values)
            total = total + (losses * labels.weights[name]).sum()
        return total


class Model(nn.Module):
    """Any combination of parts. `pretrained` fetches the weights that the spec names."""

    def __init__(
        self, spec: Spec, pretrained: bool = False, backbone: Backbone | None = None
    ) -> None:
        super().__init__()
        self.spec = spec
        backbone = backbone or create("backbone", spec.backbone)
        valid = cuts(backbone.stages, spec.split)
        if spec.split not in valid:
            raise ZooError(
                f"The backbone '{spec.backbone.part}' has no cut for the split '{spec.split}'. "
                f"Valid splits: {listing(valid)}."
            )
        if reserved := [name for name in spec.branches if hasattr(nn.ModuleDict(), name)]:
            raise ZooError(f"'{reserved[0]}' cannot name a branch. Choose another name.")
        if pretrained:
            backbone.load_pretrained()
        cut = valid[spec.split]
        tails = {name: Branch(branch, backbone, cut) for name, branch in spec.branches.items()}
        self._connect(backbone.stages[:cut], tails)
        self.shapes = backbone.features
        self.fixed = [stage.name for stage in frozen_front(self.shared.list)]
        if pretrained:
            for tail in tails.values():
                tail.task_encoder.load_pretrained()
        self.train()

    def _connect(self, shared: Sequence[Stage], tails: dict[str, Branch]) -> None:
        self.reads = set().union(*(tail.reads for tail in tails.values()))
        self.shared = Stages(needed(shared, self.reads)[0])
        self.branches = nn.ModuleDict(tails)

    def branch(self, name: str | None = None) -> Branch:
        branch = self.branches[self.spec.branch_name(name)]
        assert isinstance(branch, Branch)
        return branch

    def path(self, name: str) -> list[Stage]:
        """The stages that an image passes on its way to a branch's fusion."""
        branch = self.branch(name)
        return needed([*self.shared.list, *branch.private.list], branch.fusion.reads)[0]

    def only(self, names: Container[str]) -> "Model":
        """The same modules, less the other branches and the stages that only those need."""
        tails = {name: self.branch(name) for name in self.spec.branches if name in names}
        model = copy.copy(self)
        model._modules = {}
        model.spec = self.spec.with_branches({name: tail.spec for name, tail in tails.items()})
        model._connect(self.shared.list, tails)
        return model

    def fixed_tensors(self) -> dict[str, Tensor]:
        """The part of the state that no training changes."""
        prefixes = tuple(f"shared.{name}." for name in self.fixed)
        return {name: x for name, x in self.state_dict().items() if name.startswith(prefixes)}

    @property
    def size_unit(self) -> int:
        """What the sides of an input that keeps its aspect are multiples of."""
        return max(shape.stride for shape in self.shapes.values())

    def input_size(self, image_size: tuple[int, int]) -> tuple[int, int]:
        """The width and height at which the model sees an image."""
        if not self.spec.input.keep_aspect:
            return self.spec.input.size
        aspect = min(max(image_size[0] / image_size[1], 1 / MAX_ASPECT), MAX_ASPECT)
        height = math.sqrt(math.prod(self.spec.input.size) / aspect)
        unit = self.size_unit
        return max(1, round(height * aspect / unit)) * unit, max(1, round(height / unit)) * unit

    def encode(self, images: Tensor) -> Features:
        """The shared stages, on [B, 3, H, W] RGB in [0, 1]."""
        return run_stages(self.shared.list, {"image": images}, self.reads)

    def forward(self, images: Tensor, states: Mapping[str, States]) -> dict[str, Output]:
        """The outputs of the branches named in `states`. The shared stages run once."""
        features = self.encode(images)
        tails = {name: self.branch(name) for name in states}
        return {name: tail(tail.encode(features), states[name]) for name, tail in tails.items()}
