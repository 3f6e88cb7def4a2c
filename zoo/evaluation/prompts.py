"""What a branch is told for each of the data's tasks."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from zoo.config.record import Record, parse
from zoo.data.records import DEFAULT_TASK, Case, clean_task
from zoo.errors import ZooError, listing, unknown
from zoo.interfaces import TaskEncoder
from zoo.io.documents import read_yaml

# For some of the data's tasks, other wordings: a mapping, or a YAML file of one.
Prompts = str | Path | Mapping[str, Sequence[str]] | None


class Wordings(Record):
    tasks: dict[str, list[str]]


def read_prompts(prompts: Prompts, tasks: Sequence[str]) -> dict[str, list[str]]:
    given = read_yaml(Path(prompts)) if isinstance(prompts, str | Path) else prompts or {}
    lists = parse(Wordings, {"tasks": given}, "the prompts").tasks
    wordings = {clean_task(task): list(map(clean_task, words)) for task, words in lists.items()}
    if strange := [task for task in wordings if task not in tasks]:
        raise unknown("task", strange[0], tasks)
    return wordings


@dataclass(frozen=True)
class Wording:
    """Each image gets one of its task's wordings, the same for every model."""

    prompts: Mapping[str, Sequence[str]]
    note: str | None = None  # The rest of a sentence that begins with the model.

    @classmethod
    def of(
        cls, given: Mapping[str, Sequence[str]], tasks: Sequence[str], encoder: TaskEncoder
    ) -> "Wording":
        """Any prompt that the encoder can read is scored, however far from those it trained on."""
        if not given and len(encoder.prompts) == 1 and not all(map(encoder.accepts, tasks)):
            [only] = encoder.prompts
            if len(tasks) == 1 or only == DEFAULT_TASK:
                note = f"knows only '{only}', and is given that for every task"
                return cls({task: [only] for task in tasks}, note)
        prompts = {task: given.get(task) or [task] for task in tasks}
        new = [each for words in prompts.values() for each in words if each not in encoder.prompts]
        try:
            encoder.require(new)
        except ZooError as error:
            raise ZooError(f"{error} To map the data's tasks to these, use --prompts.") from error
        if new:  # What reads new prompts is loaded now, before two threads need it.
            with torch.no_grad():
                encoder(new)
        return cls(prompts, f"was not trained on the prompts: {listing(new, 3)}" if new else None)

    def __call__(self, case: Case) -> str:
        words = self.prompts[case.task]
        return words[zlib.crc32(case.stimulus.digest.encode()) % len(words)]

    def distinct_tasks(self) -> list[str]:
        """The tasks, if any two of them are worded differently."""
        differ = len({tuple(words) for words in self.prompts.values()}) > 1
        return list(self.prompts) if differ else []
