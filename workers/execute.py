"""Runs one claimed job: from its record and blobs to its result and artifacts."""

import io
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from typing import IO, Literal

import structlog
from pydantic_core import to_json

from sigfactor import __version__
from sigfactor.analyses.outcome import Outcome, Progress
from sigfactor.errors import InputError, Notice
from sigfactor.readers.options import ReadOptions
from sigfactor.reports.exports import write_csv, write_npz
from sigfactor.runner import Input, analyze
from store.blobs import Blobs, artifact_key, signal_key
from store.records import OVERFLOW, Artifact, Findings, JobInput, JobRecord, Work

Ending = tuple[Literal["succeeded", "failed"], dict[str, str]]

MAX_FINDINGS_IN_REDIS = 64_000  # bytes
VERSIONS = {"sigfactor": __version__} | {
    name: version(name) for name in ("numpy", "scipy", "numba")
}

log = structlog.get_logger()


def execute(job: JobRecord, blobs: Blobs, progress: Progress) -> Ending:
    """The job's last status and the fields to store with it. Any exception fails it, once."""
    try:
        return "succeeded", _run(job, blobs, progress)
    except InputError as error:
        failure = Notice(error.code, error.detail)
    except MemoryError:
        failure = Notice(
            "memory_limit",
            "The job needs more memory than the worker has. Choose fewer channels or a shorter "
            "stretch of the recording.",
        )
    except OSError:
        log.exception("storage failed")
        failure = Notice(
            "storage_error",
            "The worker could not read an upload or store a result. Tell the operator, and "
            "submit the job again.",
        )
    except Exception:
        log.exception("analysis failed")
        failure = Notice(
            "internal_error",
            f"A fault in sigfactor stopped the job. The worker's log has it under {job.id}.",
        )
    return "failed", {"error": to_json(asdict(failure)).decode()}


def _run(job: JobRecord, blobs: Blobs, progress: Progress) -> dict[str, str]:
    inputs = [_as_input(item, blobs) for item in job.submission.inputs]
    run = analyze(job.submission.spec, *inputs, progress=progress)

    started = time.perf_counter()
    artifacts = [_store(job, blobs, *file) for file in _files(run.outcome)]
    findings = Findings(
        result=run.outcome.result.model_dump(mode="json"),
        warnings=list(run.warnings),
        read=list(run.read),
    ).model_dump_json()
    fields = {"progress": "1"}
    if len(encoded := findings.encode()) <= MAX_FINDINGS_IN_REDIS:
        fields["findings"] = findings
    else:
        blobs.put(artifact_key(job.id, job.token, OVERFLOW), encoded)
    work = Work(
        artifacts=artifacts,
        read_s=round(run.read_s, 6),
        compute_s=round(run.compute_s, 6),
        write_s=round(time.perf_counter() - started, 6),
        versions=VERSIONS,
    )
    return fields | {"work": work.model_dump_json()}


def _as_input(item: JobInput, blobs: Blobs) -> Input:
    path = blobs.path(signal_key(item.signal.id))
    if path.stat().st_size != item.signal.bytes:
        raise OSError("the stored upload has changed")
    return Input(path, ReadOptions.model_validate(item.options), item.role, item.signal.name)


def _files(outcome: Outcome) -> Iterator[tuple[str, str, Callable[[IO[bytes]], None]]]:
    if outcome.arrays:
        yield "factors.npz", "application/octet-stream", partial(write_npz, outcome.arrays)
    for name, table in outcome.tables.items():
        yield f"{name}.csv", "text/csv", partial(write_csv, table)


def _store(
    job: JobRecord, blobs: Blobs, name: str, media_type: str, write: Callable[[IO[bytes]], None]
) -> Artifact:
    with io.BufferedWriter(blob := blobs.writer(artifact_key(job.id, job.token, name))) as file:
        write(file)
        file.flush()
        blob.commit()
    return Artifact(name=name, media_type=media_type, bytes=blob.bytes, sha256=blob.sha256)
