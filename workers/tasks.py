"""What a worker's child does with a message."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import redis
import structlog
from celery import shared_task

from sigfactor.analyses.outcome import Progress
from store import cleanup, retention
from store.connection import OUTAGE
from store.leases import Finished
from store.queues import EXPIRE, RUN_JOB, SWEEP
from store.records import JobRecord
from workers.context import context
from workers.execute import execute

Answer = TypeVar("Answer")

_PROGRESS_EVERY_S = 0.25  # each report is a synced write
# For this long after a message, a child takes its tenant's next jobs without waiting for theirs.
_STREAK_S = 0.25

log = structlog.get_logger()


@shared_task(name=RUN_JOB)  # type: ignore[untyped-decorator]
def run_job(job_id: str) -> None:
    """A child leaves a claimed job by an accepted finish or by dying.

    So when the keeper kills a child that has lost its job, the kill never meets the next job.
    """
    leases, streak_ends = context().leases, time.monotonic() + _STREAK_S
    try:
        job = _through_outages(lambda: leases.claim(job_id))
        while job is not None:
            with structlog.contextvars.bound_contextvars(job=job.id):
                finished = _attempt(job, streak_ends)
            if not finished.accepted:
                os._exit(1)
            job = finished.successor
    except Exception:
        log.exception("an attempt could not be recorded")
        os._exit(1)


@shared_task(name=SWEEP)  # type: ignore[untyped-decorator]
def sweep(prefix: str | None = None) -> None:
    db, blobs = context().db, context().blobs
    with suppress(*OUTAGE):  # every prefix has its turn again
        if prefix:
            cleanup.sweep(db, blobs, prefix)
        else:
            cleanup.sweep_next_shard(db, blobs, context().settings.sweep_every_s)


@shared_task(name=EXPIRE)  # type: ignore[untyped-decorator]
def expire() -> None:
    with suppress(*OUTAGE):
        retention.expire(context().db, context().blobs, context().settings)


def _attempt(job: JobRecord, streak_ends: float) -> Finished:
    leases = context().leases
    earlier = _through_outages(lambda: leases.earlier_jobs(job))
    ending = execute(job, earlier, context(), _progress_of(job))
    carry_on = time.monotonic() < streak_ends
    finished = _through_outages(lambda: leases.finish(job, ending, carry_on=carry_on))
    if finished.accepted:
        log.info("job ended", analysis=job.analysis, code=ending.failure and ending.failure.code)
    return finished


def _through_outages(step: Callable[[], Answer]) -> Answer:
    """A finished result is worth keeping for as long as Redis is away."""
    while True:
        with suppress(*OUTAGE):
            return step()
        time.sleep(0.2)


def _progress_of(job: JobRecord) -> Progress:
    due, reported = time.monotonic() + _PROGRESS_EVERY_S, 0.0

    def report(done: float) -> None:
        nonlocal due, reported
        if done > reported and time.monotonic() >= due:
            with suppress(redis.RedisError):
                context().leases.report_progress(job, min(done, 0.99))  # 1 means stored
            due, reported = time.monotonic() + _PROGRESS_EVERY_S, done

    return report
