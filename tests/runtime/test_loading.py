"""Work ahead of the model and behind it is ordered and bounded, and loses no error."""

import itertools
import threading
import time
from functools import partial

import pytest

from zoo.runtime.loading import ahead, behind


def test_results_come_in_order_from_other_threads():
    def work(n):
        time.sleep(0.002 * (n % 3))
        return n, threading.current_thread() is threading.main_thread()

    assert list(ahead(work, range(20), 4)) == [(n, False) for n in range(20)]


def test_reading_runs_only_so_far_ahead_and_its_threads_end():
    threads, items = threading.active_count(), itertools.count()
    results = ahead(str, items, 3)
    assert [next(results), next(results)] == ["0", "1"]
    results.close()
    assert next(items) == 2 + 3
    assert threading.active_count() == threads


def test_an_error_comes_in_its_turn():
    results = ahead(lambda n: 6 // n, [3, 2, 0, 1])
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_writing_is_ordered_bounded_and_finished_even_after_an_error():
    written = []

    def write(n):
        time.sleep(0.002)
        written.append(n)

    with pytest.raises(KeyError), behind(2) as later:
        for n in range(10):
            later(partial(write, n))
            assert len(written) >= n - 1
        raise KeyError
    assert written == list(range(10))


def test_the_last_writes_error_is_raised():
    with pytest.raises(ZeroDivisionError), behind() as later:
        later(lambda: 1 / 0)
