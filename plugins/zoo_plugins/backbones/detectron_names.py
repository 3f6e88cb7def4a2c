"""From detectron2's and Mask2Former's names for tensors to ours."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

Rules = Sequence[tuple[str, Any]]
POST_NORM: Rules = (
    (r"\.linear1\.", ".after.feed.0."),
    (r"\.linear2\.", ".after.feed.2."),
    (r"\.norm([12])\.", r".after.norm\1."),
)


def renamed(tensors: Mapping[str, Tensor], rules: Rules) -> dict[str, Tensor]:
    """Each name after all the rules, in order."""
    result = {}
    for name, tensor in tensors.items():
        for pattern, replacement in rules:
            name = re.sub(pattern, replacement, name)
        result[name] = tensor
    return result


def resnet(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    rules: Rules = (
        (r"^(stem|stages)\.", ""),
        (r"^res(\d)", lambda match: f"layer{int(match[1]) - 1}"),
        (r"conv(\d)\.norm", r"bn\1"),
        (r"shortcut\.norm", "downsample.1"),
        (r"shortcut", "downsample.0"),
    )
    return renamed(tensors, rules)


def pixel_decoder(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    rules: Rules = (
        (r"^input_proj", "inputs.project"),
        (r"^transformer\.level_embed", "inputs.levels"),
        (r"^transformer\.encoder\.layers\.(\d+)", lambda match: f"layer{int(match[1]) + 1}"),
        (r"self_attn\.sampling_offsets", "offsets"),
        (r"self_attn\.attention_weights", "attention"),
        (r"self_attn\.value_proj", "value"),
        (r"self_attn\.output_proj", "after.out"),
        *POST_NORM,
        (r"^(lateral|output)_convs\.", ""),
        (r"^(adapter_1|layer_1)\.weight", r"\1.0.weight"),
        (r"^(adapter_1|layer_1)\.norm", r"\1.1"),
        (r"^adapter_1", "lateral"),
        (r"^layer_1", "fine.smooth"),
        (r"^mask_features", "fine.last"),
    )
    # The originals interleave the offsets' x and y. Ours has all x first.
    return {
        name: x[[*range(0, len(x), 2), *range(1, len(x), 2)]] if ".offsets." in name else x
        for name, x in renamed(tensors, rules).items()
    }
