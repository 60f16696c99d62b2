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
from store import cleanup
from store.blobs import artifact_key
from store.broker import RUN_JOB, SWEEP
from store.connection import OUTAGE
from store.records import JobRecord
from workers.context import context
from workers.execute import execute

Answer = TypeVar("Answer")

_PROGRESS_EVERY_S = 0.25  # each report is a synced write

log = structlog.get_logger()


@shared_task(name=RUN_JOB)  # type: ignore[untyped-decorator]
def run_job(job_id: str) -> None:
    """A child leaves a claimed job by an accepted finish or by dying.

    So when the keeper kills a child that has lost its job, the kill never meets the next job.
    """
    with structlog.contextvars.bound_contextvars(job=job_id):
        try:
            if _attempt(job_id):
                return
        except Exception:
            log.exception("the attempt could not be recorded")
    os._exit(1)


@shared_task(name=SWEEP)  # type: ignore[untyped-decorator]
def sweep(prefix: str) -> None:
    with suppress(*OUTAGE):  # every prefix has its turn again
        cleanup.sweep(context().db, context().blobs, prefix)


def _attempt(job_id: str) -> bool:
    """False if the job was taken from us while it ran."""
    leases, blobs = context().leases, context().blobs
    job = _through_outages(lambda: leases.claim(job_id))
    if job is None:
        return True
    earlier = _through_outages(lambda: leases.earlier_jobs(job))
    status, fields = execute(job, earlier, blobs, _progress_of(job))
    if status == "failed":
        blobs.delete([blob.key for blob in blobs.list(artifact_key(job.id, job.token, ""))])
    if not _through_outages(lambda: leases.finish(job, status, fields)):
        return False
    log.info("job ended", status=status, analysis=job.analysis)
    return True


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
