"""Running every row over the cases, and summing what each metric gave."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from zoo.data.records import Case, by_image
from zoo.evaluation.rows import Outcome, Row, Scoring
from zoo.evaluation.values import Values
from zoo.io.progress import track
from zoo.runtime.compute import Compute
from zoo.runtime.processes import Processes
from zoo.runtime.threads import threads

WRONG_TASK = "wrong_task"


class Score(NamedTuple):
    """The sum of `weight` values of a metric on one case, or why there are none.

    A fixation weighs 1 under a metric on fixations, and a case under any other.
    """

    row: str
    metric: str
    image: str
    task: str
    total: float
    weight: float
    skipped: str = ""
    fixations: np.ndarray | None = None  # Under a metric on fixations, the value of each.


Stream = Generator[list[Score], None, None]  # The scores of one case after another.


def score(
    rows: Mapping[str, Row],
    scoring: Scoring,
    processes: Processes,
    progress: bool = False,
    workers: int = 1,
) -> pd.DataFrame:
    """A `Score` in each line, in an order that depends on neither processes nor `workers`."""
    images = processes.share(by_image(scoring.data.cases))
    workers = max(1, min(workers, len(images)))
    shares = [[case for image in images[n::workers] for case in image] for n in range(workers)]
    streams = [_stream(rows, replace(scoring), cases) for cases in shares]
    steps = range(sum(map(len, shares)))
    with closing(_side_by_side(streams) if workers > 1 else streams[0]) as found:
        counted = zip(track(steps, "scoring") if progress else steps, found, strict=True)
        scores = [score for _, own in counted for score in own]
    ordered = sorted(processes.gather(scores), key=lambda score: score.image)
    return pd.DataFrame(ordered, columns=list(Score._fields))


def workers_for(compute: Compute) -> int:
    """Much of an image's work is too small to share between cores, so a CPU takes two images."""
    return min(2, torch.get_num_threads()) if compute.device.type == "cpu" else 1


def _stream(rows: Mapping[str, Row], scoring: Scoring, cases: Sequence[Case]) -> Stream:
    outcomes = [row.outcomes(cases, scoring) for row in rows.values()]
    for case, *found in zip(cases, *outcomes, strict=True):
        named = zip(rows, found, strict=True)
        yield [score for row, outcome in named for score in _scores(row, case, outcome, scoring)]


def _side_by_side(streams: Sequence[Stream]) -> Stream:
    """Each stream runs in a thread, with its share of torch's."""
    share = max(1, torch.get_num_threads() // len(streams))
    with threads(share), ThreadPoolExecutor(len(streams), "zoo-scoring") as pool:
        running = {pool.submit(next, stream, None): stream for stream in streams}
        while running:
            done = next(as_completed(running))
            stream = running.pop(done)
            if (scores := done.result()) is not None:
                running[pool.submit(next, stream, None)] = stream
                yield scores


def _scores(row: str, case: Case, outcome: Outcome, scoring: Scoring) -> Iterator[Score]:
    for metric, values in outcome.values.items():
        by_fixation = metric in scoring.on["fixation"]
        kept = values.numbers if by_fixation else None
        yield Score(row, metric, case.stimulus.name, case.task, *_sum(values, by_fixation), kept)
    if outcome.wrong_task is not None:
        yield from _scores(WRONG_TASK, case, outcome.wrong_task, scoring)


def _sum(values: Values, by_fixation: bool) -> tuple[float, float, str]:
    counted = values.numbers[np.isfinite(values.numbers)]
    if not len(counted):
        return 0.0, 0.0, values.skipped or "its value is not finite"
    total, weight = (counted.sum(), len(counted)) if by_fixation else (counted.mean(), 1)
    return float(total), weight, values.skipped
