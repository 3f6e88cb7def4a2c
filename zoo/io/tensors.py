"""Named tensors: their hash, their file, and their way into a module."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
import xxhash
from safetensors import SafetensorError
from torch import Tensor, nn

from zoo.errors import ZooError, brief, listing


def fingerprint(tensors: Mapping[str, Tensor]) -> str:
    """A hash of the tensors' names, shapes and values."""
    digest = xxhash.xxh3_128()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def serialize(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(plain, metadata)


def read_safetensors(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load_file(path)
    except (OSError, SafetensorError) as error:
        raise ZooError(f"{path} is missing, cut off or damaged: {brief(error)}") from error


def load_exactly(module: nn.Module, tensors: Mapping[str, Tensor], origin: object) -> None:
    """Load all of `tensors` or none: names and shapes must match. Batch counters may be absent."""
    own = module.state_dict()
    tensors = {n: x for n, x in own.items() if n.endswith("num_batches_tracked")} | dict(tensors)
    faults = {
        "missing": own.keys() - tensors.keys(),
        "not expected": tensors.keys() - own.keys(),
        "of another shape": {
            n for n in own.keys() & tensors.keys() if own[n].shape != tensors[n].shape
        },
    }
    if found := [f"{why}: {listing(sorted(names), 3)}" for why, names in faults.items() if names]:
        raise ZooError(f"The weights in {origin} do not fit this model ({'; '.join(found)}).")
    module.load_state_dict(tensors)
