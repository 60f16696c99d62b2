"""A job's files: those that it stored, and those that a worker makes from them on request."""

from contextlib import suppress

from fastapi import Response

from service.auth import Identity
from service.backend import Backend
from service.downloads import download
from service.polling import MAX_WAIT_S, await_job
from service.problems import Fault
from sigfactor.errors import Notice
from sigfactor.reports.formats import conversions
from store.blobs.base import CorruptBlob
from store.errors import Conflict, Gone, Invalid, NotFound, Refusal
from store.records import JobRecord

_OUR_FAULTS = ("internal_error", "storage_error", "stored_file_damaged", "worker_lost")


async def send_artifact(store: Backend, caller: Identity, job: JobRecord, name: str) -> Response:
    _require_kept(job)
    stored = {item.name: item for item in job.artifacts}
    if name in stored:
        caller.note("download", [job.id])
        return await download(store, job.artifact_key(name), stored[name])
    if name not in (made := conversions(stored)):
        offered = ", ".join([*stored, *made]) or f"none; its status is {job.status}"
        raise NotFound("not_found", f"The job has no artifact of that name. It has {offered}.")
    return await _send_export(store, caller, job, name)


async def send_drawing(store: Backend, caller: Identity, job: JobRecord, name: str) -> Response:
    """A report or a figure."""
    if job.status != "succeeded":
        raise Conflict(
            "job_not_succeeded",
            f"Only a job that has succeeded has a report. This one is {job.status}.",
        )
    _require_kept(job)
    return await _send_export(store, caller, job, name)


def _require_kept(job: JobRecord) -> None:
    if job.expired:
        raise Gone("artifacts_expired", "The job's artifacts have expired. Its result remains.")


async def _send_export(store: Backend, caller: Identity, job: JobRecord, name: str) -> Response:
    if not await store.jobs.has_export(job, name):
        await store.capacity.require_room()
    export = await await_job(store, await store.jobs.export(job, name), MAX_WAIT_S)
    if export.unfinished:
        return Response(status_code=202, headers={"Retry-After": "5"})
    try:
        if export.status != "succeeded":
            raise _refusal(export.error or Notice("not_found", "The job was erased meanwhile."))
        caller.note("download", [job.id])
        return await download(store, export.artifact_key(name), export.artifacts[0])
    except (Refusal, FileNotFoundError, CorruptBlob):
        with suppress(NotFound):
            await store.jobs.erase(job.tenant, export.id)  # so that the next request tries afresh
        raise


def _refusal(error: Notice) -> Refusal:
    kind = (
        Fault if error.code in _OUR_FAULTS else NotFound if error.code == "not_found" else Invalid
    )
    return kind(error.code, error.detail)
