import threading

import pytest

from sigfactor import threads
from sigfactor.threads import parallel_map, thread_count


@pytest.fixture(autouse=True)
def _three_threads(monkeypatch):
    monkeypatch.setattr(threads, "_limit", 3)


def test_every_thread_works_and_none_splits_its_share_again():
    together = threading.Barrier(3, timeout=60)

    def work(item):
        together.wait()
        return item, thread_count()

    assert parallel_map(work, range(9)) == [(item, 1) for item in range(9)]
    assert thread_count() == 3


def test_the_error_is_the_one_that_a_single_thread_would_meet():
    later_failed = threading.Event()

    def work(item):
        if item == 0:
            later_failed.wait(60)
        later_failed.set()
        raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match="item 0"):
        parallel_map(work, range(50))
