"""One branch and task as a plain module, for use in a loss or for export."""

import copy
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.batch import States
from zoo.model.network import Model
from zoo.prediction.scenes import log_density


class DensityModule(nn.Module):
    """[B, 3, H, W] RGB in [0, 1] to the log probability of each cell of the output, [B, h, w].

    It is the density of `predict` with no history. The module holds a frozen copy of the weights
    and has no dropout in any mode, so gradients go to the images alone.
    """

    def __init__(self, model: Model, branch: str, task: str, dataset: str | None = None) -> None:
        super().__init__()
        self.model = copy.deepcopy(model.only([branch])).requires_grad_(False)
        self.task, self.dataset = task, self.model.branch().dataset_index(dataset)
        self.eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, image: Tensor) -> Tensor:
        branch = self.model.branch()
        prepared = branch.encode(self.model.encode(self.resized(image)))
        output = branch(prepared, self.states(image))
        return log_density(branch.log_weights(output.logits, self.dataset))

    def resized(self, image: Tensor) -> Tensor:
        """At the model's input size, filtered as Pillow filters a file."""
        width, height = self.model.input_size((image.shape[3], image.shape[2]))
        image = functional.interpolate(image, (height, width), mode="bilinear", antialias=True)
        return torch.full_like(image, 128 / 255) if self.model.spec.input.blank else image

    def states(self, image: Tensor) -> States:
        """For each image, the start at the centre."""
        each = torch.arange(image.shape[0], device=image.device)
        return States(
            prompts=(self.task,),
            task_dataset=each.new_full((1,), self.dataset),
            pair_image=each,
            pair_task=torch.zeros_like(each),
            pair=each,
            history=each.new_full((image.shape[0], 1, 2), 0.5, dtype=torch.float32),
            count=torch.ones_like(each),
            padded=False,
        )
