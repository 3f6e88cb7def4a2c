"""Which branch gives whole viewings, and for how long one may be asked."""

from collections.abc import Mapping

from zoo.checkpoints.records import Checkpoint
from zoo.errors import ZooError
from zoo.prediction.conditions import Conditions
from zoo.prediction.rules import Rules, check_seconds, default_seconds, longest_seconds, timings_for

Changes = Mapping[str, object]  # To the branch's `scanpath` settings.


def longest_viewing(checkpoint: Checkpoint, branch: str, dataset: str | None = None) -> float:
    """The most seconds that may be asked for: 0 for a branch with no durations."""
    tail, training = checkpoint.model.branch(branch), checkpoint.branches[branch]
    return longest_seconds(timings_for(tail, training, dataset))


def viewing_branch(checkpoint: Checkpoint) -> str:
    """The first that has durations, or else the first that uses history, or else the default."""
    model = checkpoint.model
    timed = [name for name in model.spec.branches if longest_viewing(checkpoint, name)]
    moving = [name for name in model.spec.branches if model.branch(name).fusion.memory]
    return [*timed, *moving, model.spec.default_branch][0]


def scanpath_rules(
    checkpoint: Checkpoint, conditions: Conditions, changes: Changes, greedy: bool = False
) -> Rules:
    """For paths as long as the training data's."""
    tail, training = (
        checkpoint.model.branch(conditions.branch),
        checkpoint.branches[conditions.branch],
    )
    return Rules.of(tail, training, conditions.dataset, None, changes, greedy)


def viewing_rules(
    checkpoint: Checkpoint,
    conditions: Conditions,
    seconds: float | None,
    changes: Changes | None = None,
    greedy: bool = False,
) -> Rules:
    """Shares of viewers are read off these, so they are faithful whatever the checkpoint stores."""
    name, dataset = conditions.branch, conditions.dataset
    tail, training = checkpoint.model.branch(name), checkpoint.branches[name]
    timings = timings_for(tail, training, dataset)
    if seconds is None:
        seconds = default_seconds(timings)
    elif timings:
        check_seconds(seconds, longest_seconds(timings), f"the training data of '{name}' has")
    else:
        timed = viewing_branch(checkpoint)
        other = f", or name the branch '{timed}'" if longest_viewing(checkpoint, timed) else ""
        raise ZooError(
            f"The branch '{name}' has no durations, so it cannot view for {seconds:g} seconds. "
            f"Leave the seconds out for viewings as long as its training data's{other}."
        )
    faithful = {"mode": "faithful", **(changes or {})}
    return Rules.of(tail, training, dataset, seconds, faithful, greedy)
