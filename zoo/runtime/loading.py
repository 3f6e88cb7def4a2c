"""Reading that runs ahead of the model and writing that runs behind it, in threads.

The work should be decoding, files and NumPy, which release the interpreter's lock, and no model.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
WORKERS = min(8, os.cpu_count() or 1)


def ahead(work: Callable[[T], R], items: Iterable[T], depth: int = WORKERS) -> Iterator[R]:
    """`map(work, items)`, with at most `depth` results made before they are asked for.

    `items` is read in the caller's thread. An error is raised where its result would have come.
    """
    pool = ThreadPoolExecutor(min(depth, WORKERS), "zoo-ahead")
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > depth:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def behind(
    depth: int = WORKERS, workers: int = 1
) -> Iterator[Callable[[Callable[[], object]], None]]:
    """Gives `later(job)`, which returns at once unless `depth` jobs are unfinished.

    One worker keeps the jobs in order. All are done when the block ends, however it ends, and a
    job's error is raised by a following `later` or at the end.
    """
    waiting: deque[Future[object]] = deque()
    with ThreadPoolExecutor(workers, "zoo-behind") as pool:

        def later(job: Callable[[], object]) -> None:
            while waiting and (len(waiting) >= depth or waiting[0].done()):
                waiting.popleft().result()
            waiting.append(pool.submit(job))

        yield later
        for future in waiting:
            future.result()
