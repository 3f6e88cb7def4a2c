"""The HAT authors' checkpoints, as checkpoints of the `hat` preset."""

import re
from pathlib import Path

import torch
from torch import Tensor

from zoo.checkpoints.records import Checkpoint, Source, Training
from zoo.config.parts import create
from zoo.config.presets import Choice
from zoo.errors import ZooError
from zoo.io.tensors import load_exactly
from zoo.io.weights import read_tensors, under
from zoo.model.network import Model
from zoo_plugins.backbones.detectron_names import POST_NORM, Rules, renamed

# What the authors' code builds and never calls, and the fixed table that is computed here.
UNUSED = r"encoder\.|transformer_self_attention_layers\.|query_pos\.|decoder_norm\.|pixel_loc_emb\."
HEAD: Rules = (
    (r"^input_proj", "fusion.project"),
    (r"^query_embed\.weight", "task_encoder.table"),
    (r"^fix_ind_emb\.weight", "fusion.ranks"),
    (r"^dorsal_ind_emb\.weight", "fusion.peripheral"),
    (r"^ventral_ind_emb\.weight", "fusion.foveal"),
    (r"^working_memory_encoder", "fusion"),
    (r"^(transformer_cross_attention_layers_dorsal\.\d+\.norm)", r"\g<1>1"),
    (r"^(transformer_ffn_layers\.\d+\.norm)", r"\g<1>2"),
    (r"^transformer_(cross_attention_layers_dorsal|ffn_layers)", "fusion.aggregation"),
    (r"(self|multihead)_attn\.", ""),
    (r"out_proj", "after.out"),
    *POST_NORM,
    (r"^fixation_embed\.layers\.(\d)", lambda match: f"decoder.where.{2 * int(match[1])}"),
    (r"^termination_predictor\.layers\.(\d)", lambda match: f"decoder.stop.{2 * int(match[1])}"),
)


def import_hat(file: Path) -> Checkpoint | None:
    tensors = {name.removeprefix("module."): x for name, x in read_tensors(file).items()}
    if not {"fix_ind_emb.weight", "query_embed.weight"} <= tensors.keys():
        return None
    memory = len(tensors["fix_ind_emb.weight"])
    queries = len(tensors["query_embed.weight"])
    name = "freeview" if queries == 1 else "search"
    settings = {
        "backbone.weights": "none",
        "fusion.memory": memory,
        "scanpath.max_fixations": memory,
    }
    spec = Choice("hat", settings=settings).spec()
    spec = spec.with_branches({name: spec.branches[name]})
    if queries != len(spec.branches[name].tasks):
        raise ZooError(f"{file} has {queries} task queries. HAT's models have 1 or 18.")
    backbone = create("backbone", spec.backbone)
    backbone.load_detectron(
        under(tensors, "encoder.backbone."), under(tensors, "encoder.pixel_decoder."), file
    )
    model = Model(spec, backbone=backbone).eval()
    load_exactly(model.branch(name), _head(tensors), file)
    training = Training(
        sources=(
            Source(name=f"imported from {file.name}", credit="Weights in the HAT authors' format."),
        ),
        images_known=False,
        link="sigmoid",
        outputs=("stop",),
        median_length=memory,
    )
    return Checkpoint(model, {name: training})


def _head(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    head = {"fusion.aggregation.base": torch.zeros(tensors["query_embed.weight"].shape[1])}
    used = {name: x for name, x in tensors.items() if not re.match(UNUSED, name)}
    for name, x in renamed(used, HEAD).items():
        layer, packed, kind = name.partition("in_proj_")
        if packed:
            roles = zip(("query", "key", "value"), x.chunk(3), strict=False)
            head |= {f"{layer}{role}.{kind}": piece for role, piece in roles}
            head.pop(f"{layer}key.bias", None)
        elif name == "fusion.peripheral":
            head[name] = x[:1]
        else:
            head[name] = x.flatten(1) if x.ndim == 4 else x
    return head
