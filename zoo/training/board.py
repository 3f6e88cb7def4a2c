"""A run's losses and validations in TensorBoard's format, under RUN/tensorboard."""

import importlib.util
from collections import Counter
from pathlib import Path

from zoo.errors import ZooError
from zoo.training.progress import Progress


def require_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise ZooError("--tensorboard needs that package: pip install tensorboard.")


class Board:
    """A resumed run writes its events again from its start, so that no step appears twice."""

    def __init__(self, run: Path) -> None:
        from torch.utils.tensorboard import SummaryWriter

        for events in (run / "tensorboard").glob("events.out.tfevents.*"):
            events.unlink()
        self.writer = SummaryWriter(run / "tensorboard", flush_secs=10)
        self.losses, self.points = Counter[str](), 0

    def update(self, progress: Progress) -> None:
        """Write what is new."""
        for branch, losses in progress.losses.items():
            for step, loss in enumerate(losses[self.losses[branch] :], self.losses[branch] + 1):
                if loss is not None:
                    self.writer.add_scalar(f"{branch}/loss", loss, step)
            self.losses[branch] = len(losses)
        for point in progress.history[self.points :]:
            for dataset, score in point.datasets.items():
                self.writer.add_scalar(
                    f"{point.branch}/{point.metric} {dataset}", score, point.step
                )
        self.points = len(progress.history)

    def close(self) -> None:
        self.writer.close()
