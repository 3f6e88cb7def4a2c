"""The loss of a density that is to be scored by its likelihood."""

from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional

from zoo.batch import Targets, cells
from zoo.interfaces import Loss


class Likelihood(Loss):
    """The negative log-probability of the next fixation's cell.

    The density is softmax(logits / `temperature`), and training ignores the temperature: above 1,
    it makes the model less sure than its own data warrants, which serves it better on any other.
    """

    takes = "scanpaths"
    link = "softmax"

    def __init__(self, *, temperature: PositiveFloat = 1.0) -> None:
        super().__init__()
        self.temperature = temperature

    def log_weights(self, logits: Tensor) -> Tensor:
        return logits if self.temperature == 1 else logits / self.temperature

    def forward(self, logits: Tensor, targets: Targets) -> Tensor:
        row, column = cells(targets.values, logits.shape[1], logits.shape[2])
        cell = row * logits.shape[2] + column
        return functional.cross_entropy(logits.flatten(1), cell, reduction="none")
