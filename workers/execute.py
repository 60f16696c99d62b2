"""Runs one claimed job: from its record and blobs to its result and artifacts."""

import io
import time
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Literal

import structlog
from pydantic_core import to_json

from sigfactor import __version__
from sigfactor.analyses.outcome import Progress
from sigfactor.errors import InputError, Notice
from sigfactor.reports.exports import File
from sigfactor.runner import analyze
from store.blobs import Blobs, artifact_key
from store.records import OVERFLOW, Artifact, Findings, JobRecord, Work
from workers.loading import load_input

Ending = tuple[Literal["succeeded", "failed"], dict[str, str]]

MAX_FINDINGS_IN_REDIS = 64_000  # bytes
VERSIONS = {"sigfactor": __version__} | {
    name: version(name) for name in ("numpy", "scipy", "numba")
}

log = structlog.get_logger()


def execute(
    job: JobRecord, earlier: Mapping[str, JobRecord], blobs: Blobs, progress: Progress
) -> Ending:
    """The job's last status and the fields to store with it. Any exception fails it, once."""
    try:
        return "succeeded", _run(job, earlier, blobs, progress)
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


def _run(
    job: JobRecord, earlier: Mapping[str, JobRecord], blobs: Blobs, progress: Progress
) -> dict[str, str]:
    inputs = [load_input(item, earlier, blobs) for item in job.submission.inputs]
    run = analyze(job.submission.spec, *inputs, measured_at=job.time, progress=progress)

    started = time.perf_counter()
    artifacts = [_store(job, blobs, name, file) for name, file in run.outcome.artifacts().items()]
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


def _store(job: JobRecord, blobs: Blobs, name: str, file: File) -> Artifact:
    with io.BufferedWriter(blob := blobs.writer(artifact_key(job.id, job.token, name))) as stream:
        file.write(stream)
        stream.flush()
        blob.commit()
    return Artifact(name=name, media_type=file.media_type, bytes=blob.bytes, sha256=blob.sha256)
