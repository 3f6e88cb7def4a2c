"""The weights that a run, and each of its jobs, starts from."""

from collections.abc import Sequence

import torch
from torch import Tensor

from zoo.config.parts import create
from zoo.errors import ZooError, listing
from zoo.interfaces import TaskEncoder
from zoo.io.tensors import load_exactly
from zoo.model.network import Branch, Model, needed, sharing_rule
from zoo.training.jobs import TrainingSet
from zoo.training.plan import Plan


def starting_model(plan: Plan) -> Model:
    torch.manual_seed(plan.seed)
    model = _from_init(plan, plan.init.model) if plan.init else Model(plan.spec, pretrained=True)
    trained = set(model.fixed)
    if plan.init:
        trained |= {s.name for name in plan.init.branches for s in plan.init.model.path(name)}
    if plan.first in plan.spec.branches and plan.trains_shared(plan.first):
        trained |= {stage.name for stage in model.path(plan.first)}
    if untrained := [s.name for s in model.shared.list if s.name not in trained and not s.frozen]:
        raise ZooError(
            f"The split '{plan.spec.split}' would freeze shared stages that were never trained "
            f"({listing(untrained, 3)}). Give --data {plan.first}=PATH, or --init with a trained "
            f"'{plan.first}' model, or use --split none."
        )
    if idle := [job.branch for job in plan.jobs if not _moving(model, plan, job.branch)]:
        raise ZooError(
            f"The branch '{idle[0]}' has no parameters to train. A model without any can be "
            "registered as a function, and scored with `zoo eval`."
        )
    return model


def begin_job(model: Model, plan: Plan, branch: str) -> None:
    """A new branch's private stages start as the split says, and its fusion as its recipe does."""
    donor = plan.first if plan.first in plan.spec.branches else next(iter(plan.kept), branch)
    is_new = not plan.init or branch not in plan.init.branches
    if branch != donor and is_new and sharing_rule(plan.spec.split).inherits:
        sources = {stage.name: stage for stage in model.path(donor)}
        for stage in model.branch(branch).private.list:
            if stage.name in sources:
                stage.load_state_dict(sources[stage.name].state_dict())
    relative = plan.spec.branches[branch].train.start_from
    if is_new and relative in plan.spec.branches:
        fusion = model.branch(branch).fusion
        own, known = fusion.state_dict(), model.branch(relative).fusion.state_dict()
        fitting = {
            name: x for name, x in known.items() if name in own and own[name].shape == x.shape
        }
        fusion.load_state_dict(fitting, strict=False)


def unfreeze(model: Model, plan: Plan, branch: str, trainable: set[Tensor]) -> None:
    """Of the parameters that are `trainable` at all, let only those of this job move."""
    for parameter in trainable:
        parameter.requires_grad_()
    moving = _moving(model, plan, branch)
    for parameter in trainable - moving:
        parameter.requires_grad_(False)
    model.train()


def _moving(model: Model, plan: Plan, branch: str) -> set[Tensor]:
    modules = [model.branch(branch), *(model.path(branch) if plan.trains_shared(branch) else [])]
    return {p for module in modules for p in module.parameters() if p.requires_grad}


def _from_init(plan: Plan, old: Model) -> Model:
    spec = plan.spec
    ours, theirs = spec.backbone.model_dump(), old.spec.backbone.model_dump()
    if other := [k for k in theirs if ours.get(k) != theirs[k] and k not in ("weights", "frozen")]:
        wanted = " ".join(f"backbone.{key}={theirs[key]}" for key in other)
        raise ZooError(f"--init has another backbone. It was trained with {wanted}.")
    backbone = create("backbone", spec.backbone)
    have = {stage.name: stage for name in reversed(old.spec.branches) for stage in old.path(name)}
    new = [name for name in spec.branches if name not in old.spec.branches]
    with torch.random.fork_rng(devices=[]):  # A new branch starts as it would without --init.
        fusions = [create("fusion", spec.branches[name].fusion, backbone.features) for name in new]
    reads = [name for fusion in fusions for name in fusion.reads]
    inherits = sharing_rule(spec.split).inherits
    if (new and not inherits) or any(s.name not in have for s in needed(backbone.stages, reads)[0]):
        backbone.load_pretrained()
    if "weights" in theirs:
        origin = spec.backbone.model_copy(update={"weights": theirs["weights"]})
        spec = spec.model_copy(update={"backbone": origin})
    model = Model(spec, backbone=backbone)
    for stage in model.shared.list:
        if stage.name in have:
            load_exactly(stage, have[stage.name].state_dict(), "--init")
    for name in spec.branches:
        if name in new:
            model.branch(name).task_encoder.load_pretrained()
        else:
            _copy_branch(model, old, name, kept=name in plan.kept)
            sets = [each for job in plan.jobs if job.branch == name for each in job.sets]
            _copy_dataset_vectors(model.branch(name), old.branch(name), sets)
    return model


def _copy_branch(model: Model, old: Model, name: str, kept: bool) -> None:
    branch, source = model.branch(name), old.branch(name)
    stages = {stage.name: stage for stage in old.path(name)}
    lost = stages.keys() & {s.name for s in model.shared.list} - {s.name for s in old.shared.list}
    if kept and lost and name != next(iter(old.spec.branches)):
        raise ZooError(
            f"The split '{model.spec.split}' would share stages that '{name}' has trained for "
            f"itself. Use --split {old.spec.split}, as --init does."
        )
    origin = f"the branch '{name}' of --init"
    for stage in branch.private.list:
        load_exactly(stage, stages[stage.name].state_dict() if stage.name in stages else {}, origin)
    load_exactly(branch.fusion, source.fusion.state_dict(), origin)
    load_exactly(branch.decoder, source.decoder.state_dict(), origin)
    load_exactly(branch.loss, source.loss.state_dict(), origin)
    if branch.durations is not None and source.durations is not None:
        load_exactly(branch.durations, source.durations.state_dict(), origin)
    _copy_task_encoder(branch.task_encoder, source.task_encoder, origin)


def _copy_task_encoder(encoder: TaskEncoder, old: TaskEncoder, origin: str) -> None:
    """In a learned table, a new task starts as the mean of the known ones."""
    if not set(encoder.prompts) <= set(old.prompts):
        encoder.load_pretrained()
    tensors, own = old.state_dict(), encoder.state_dict()
    learned = dict(encoder.named_parameters())
    for key in set(encoder.per_prompt) & tensors.keys():
        if tensors[key].shape[1:] == own[key].shape[1:]:
            fresh = tensors[key].mean(0).expand_as(own[key]) if key in learned else own[key]
            rows = dict(zip(encoder.prompts, fresh, strict=True))
            rows |= dict(zip(old.prompts, tensors[key], strict=True))
            tensors[key] = torch.stack([rows[prompt] for prompt in encoder.prompts])
    load_exactly(encoder, tensors, origin)


@torch.no_grad()
def _copy_dataset_vectors(branch: Branch, old: Branch, sets: Sequence[TrainingSet]) -> None:
    if branch.dataset_vectors is None or old.dataset_vectors is None:
        return
    origins = {each.name: each.starts_as for each in sets} | {n: n for n in old.spec.datasets}
    for row, name in enumerate(branch.spec.datasets):
        if origin := origins[name]:
            branch.dataset_vectors[row] = old.dataset_vectors[old.spec.datasets.index(origin)]
