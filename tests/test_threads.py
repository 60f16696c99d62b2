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


@pytest.mark.parametrize(
    ("quota", "cores"), [("max 100000", 64), ("150000 100000", 2), ("20000 100000", 1), (None, 64)]
)
def test_a_containers_quota_bounds_the_cores(quota, cores, tmp_path, monkeypatch):
    if quota:
        (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(threads, "_QUOTA_FILE", tmp_path / "cpu.max")
    monkeypatch.setattr(threads, "_quota", threads._quota.__wrapped__)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert threads.core_count() == cores
