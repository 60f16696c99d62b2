"""One large job uses all cores, and small ones take one each."""

import sys
from pathlib import Path

import pytest

from sigfactor.threads import core_count
from tests.readers import writers
from tests.support.jobs import ENDLESS, NOISE, QUICK, TINY
from tests.support.live import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="threads are read from /proc")


def _threads(child):
    """Less that of Arrow's allocator, which only returns memory."""
    tasks = Path(f"/proc/{child.pid}/task").iterdir()
    return sum("jemalloc" not in (task / "comm").read_text() for task in tasks)


def test_short_jobs_compute_on_one_thread(service, api, held):
    """With one of the two slots held, a new child in the other takes every job."""
    signal_id = api.upload(TINY)
    other = service.hold(signal_id, lambda: api.submit(signal_id, QUICK))
    other.child.kill()
    api.ended(other.id)
    other.release()
    (child,) = set(service.child("short").children()) - {held.child}

    api.analyze(writers.written("parquet"), {"analysis": "inspect"})
    api.analyze(NOISE, {"analysis": "ica", "max_iter": 5})
    job = api.analyze(NOISE, QUICK)
    assert _threads(child) == 1

    assert api.get(f"/v1/jobs/{job['id']}/report?format=pdf").is_success
    assert _threads(child) <= 2  # it waits while typst's one thread works


def test_a_long_job_computes_on_several_threads(service, api):
    job_id = api.submit(api.upload(NOISE), ENDLESS)
    child = service.holder(job_id)
    before = {thread.id: thread.user_time for thread in child.threads()}

    def busy():
        return sum(now.user_time - before.get(now.id, 0) > 0.3 for now in child.threads())

    assert child.parent() == service.child("long")
    until(lambda: busy() >= min(core_count(), 2))
