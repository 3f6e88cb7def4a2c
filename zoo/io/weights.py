"""Finding and reading other projects' weights, without running anything from the files."""

import codecs
import pickle
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.errors import ZooError, brief
from zoo.io.downloads import downloaded
from zoo.io.files import is_local
from zoo.io.tensors import read_safetensors
from zoo.io.transfers import announce

WAYS_OUT = (
    "Give a local file with --set backbone.weights=PATH, choose another --backbone, "
    "or start from random weights with --set backbone.weights=none."
)
HUB_FILE = "model.safetensors"
TORCH_FILE_STARTS = (b"PK", b"\x80\x02\x8a\x0a")  # A zip archive, or the older magic number.


def wanted(weights: str | None) -> bool:
    """False for the option's values that ask for random weights."""
    return weights is not None and weights.lower() != "none"


@contextmanager
def weights_file(name: str) -> Iterator[Path]:
    """The file for a path, a URL, or `OWNER/NAME[@COMMIT]` on the hub.

    Load it inside the block: a download that raises a `ZooError` there leaves the cache.
    """
    path = Path(name).expanduser()
    try:
        if name.startswith(("https://", "http://")):
            with downloaded(name) as file:
                yield file
        elif path.is_file() or (path / HUB_FILE).is_file():
            yield path if path.is_file() else path / HUB_FILE
        elif is_local(name):
            raise ZooError(f"There are no weights at {path}.")
        else:
            yield hub_file(name)
    except ZooError as error:
        raise ZooError(f"{error}\n{WAYS_OUT}") from error


def hub_file(repository: str, name: str = HUB_FILE) -> Path:
    """A file of `OWNER/NAME[@COMMIT]`. Once fetched, it is used without asking the hub again."""
    import huggingface_hub

    owned, _, commit = repository.partition("@")
    revision = commit or None
    try:
        cached = huggingface_hub.try_to_load_from_cache(owned, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        bar = announce(owned)
        return Path(huggingface_hub.hf_hub_download(owned, name, revision=revision, tqdm_class=bar))
    except Exception as error:
        raise ZooError(f"Could not fetch the weights '{repository}': {brief(error)}") from error


def _array_parts() -> dict[tuple[str, str], Any]:
    """What a pickle of NumPy arrays and scalars may ask for, under NumPy 1's and 2's names."""
    makers: list[Any] = [np.zeros(1).__reduce__()[0], np.float64().__reduce__()[0]]
    makers.append(np.zeros(1).__reduce_ex__(5)[0])
    return {
        ("numpy", "ndarray"): np.ndarray,
        ("numpy", "dtype"): np.dtype,
        ("collections", "OrderedDict"): OrderedDict,
        ("_codecs", "encode"): codecs.encode,
        **{
            (maker.__module__.replace("._core.", core), maker.__name__): maker
            for maker in makers
            for core in (".core.", "._core.")
        },
    }


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in (allowed := _array_parts()):
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return allowed[module, name]


def read_tensors(path: Path) -> dict[str, Tensor]:
    """A safetensors file, a detectron2 pickle or a torch file. A `model` entry is unwrapped."""
    if path.suffix == ".safetensors":
        return read_safetensors(path)
    harmless = [(part, ".".join(name)) for name, part in _array_parts().items()]
    dtypes = {type(np.dtype(code)) for code in "?bBhiIlqefd"}
    try:
        with path.open("rb") as file:
            if path.suffix == ".pkl" and not file.peek(4).startswith(TORCH_FILE_STARTS):
                content = _ArraysOnly(file, encoding="latin1").load()
            else:
                with torch.serialization.safe_globals([*harmless, *dtypes]):
                    content = torch.load(file, map_location="cpu", weights_only=True)
        entries = content.get("model", content).items()
        return {
            str(name): value if isinstance(value, Tensor) else torch.tensor(value)
            for name, value in entries
            if isinstance(value, Tensor | np.ndarray)
        }
    except Exception as error:
        raise ZooError(
            f"{path} was refused: it is cut off or damaged, or asks for more than tensors and "
            "arrays. Nothing in it was run."
        ) from error


def under(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, without it."""
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}
