"""The processes that torchrun started, or this one alone."""

import atexit
import functools
import importlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, distributed

from zoo.runtime.compute import Compute

T = TypeVar("T")


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes files."""
        return self.rank == 0

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def gather(self, items: list[T]) -> list[T]:
        """Every process's items, the leader's first. No process goes on until all have called."""
        if self.size == 1:
            return items
        parts: list[list[T]] = [[] for _ in range(self.size)]
        distributed.all_gather_object(parts, items)
        return [item for part in parts for item in part]

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its sum over the processes, in one exchange."""
        if self.size == 1:
            return
        total = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(total)
        for tensor, piece in zip(tensors, total.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(piece.view(tensor.shape))


@functools.cache
def join(device: str | None, precision: str) -> tuple[Processes, Compute]:
    """This process's place among the others, and its own device."""
    compute = Compute.choose(device, precision)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return Processes(), compute
    # A group's threads abort the process if they outlive the interpreter, and they end only when
    # nothing refers to the group. This module, which optimisers import, would keep it for good in
    # its default arguments if it were first imported later.
    importlib.import_module("torch.distributed.nn.functional")
    if compute.device.type != "cpu":
        own = torch.device(compute.device.type, int(os.environ["LOCAL_RANK"]))
        compute = Compute.choose(own, precision)
        torch.accelerator.set_device_index(own)
    if not distributed.is_initialized():
        distributed.init_process_group(distributed.get_default_backend_for_device(compute.device))
        atexit.register(distributed.destroy_process_group)
    return Processes(distributed.get_rank(), distributed.get_world_size()), compute
