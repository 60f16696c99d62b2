"""Runs one claimed job: from its record and blobs to its result and artifacts."""

import errno
import io
import shutil
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress

import structlog
from pydantic_core import to_json

from sigfactor.analyses.outcome import Progress
from sigfactor.errors import InputError, Notice
from sigfactor.reports.exports import File
from sigfactor.reports.key_figures import key_figures
from sigfactor.runner import analyze
from sigfactor.versions import versions
from store.blobs.base import CorruptBlob
from store.leases import Ending
from store.records import Artifact, Findings, JobRecord, Work
from workers.context import Context
from workers.exporting import export_file
from workers.loading import Loader

MAX_FINDINGS_IN_REDIS = 64_000  # bytes

log = structlog.get_logger()


def execute(
    job: JobRecord, earlier: Mapping[str, JobRecord], context: Context, progress: Progress
) -> Ending:
    """Any exception fails the job, once."""
    output = _Output(job, context)
    try:
        with ExitStack() as files:
            loader = Loader(context.blobs, earlier, files)
            if job.export:
                (source,) = earlier.values()
                return Ending(output.store({job.export: export_file(source, job.export, loader)}))
            return Ending(_analyse(job, loader, output, progress))
    except InputError as error:
        failure = Notice(error.code, error.detail)
    except MemoryError:
        failure = Notice(
            "memory_limit",
            "The job needs more memory than the worker has. Choose fewer channels or a shorter "
            "stretch of the recording.",
        )
    except (CorruptBlob, FileNotFoundError):
        log.exception("a blob is missing or corrupt")
        failure = Notice(
            "stored_file_damaged",
            "An input is missing from the service's storage, or has changed there. Tell the "
            "operator, and upload it again.",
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
    output.discard()
    return Ending({}, failure)


def _analyse(
    job: JobRecord, loader: Loader, output: "_Output", progress: Progress
) -> dict[str, str]:
    started = time.perf_counter()
    inputs = [loader.input(item) for item in job.submission.inputs]
    fetch_s = time.perf_counter() - started
    run = analyze(job.submission.spec, *inputs, measured_at=job.time, progress=progress)

    result = run.outcome.result.model_dump(mode="json")
    findings = Findings(result=result, warnings=list(run.warnings), read=list(run.read))
    figures = key_figures(result) | {"warnings": " ".join(w.code for w in run.warnings)}
    return (
        output.keep(findings)
        | output.store(run.outcome.artifacts(), fetch_s + run.read_s, run.compute_s)
        | {"figures": to_json(figures).decode()}
    )


class _Output:
    """Writes an attempt's blobs, and gives the fields of the record that name them."""

    def __init__(self, job: JobRecord, context: Context) -> None:
        self._job = job
        self._blobs = context.blobs
        self._disk = context.settings.data_dir
        # New work stops at the floor, and accepted work has half of that to finish in.
        self._floor = context.settings.min_free_disk_bytes / 2
        self._written: set[str] = set()

    def keep(self, findings: Findings) -> dict[str, str]:
        encoded = to_json(findings)
        if len(encoded) <= MAX_FINDINGS_IN_REDIS:
            return {"findings": encoded.decode()}
        (blob,) = self._write(
            {"result.json": File("application/json", lambda file: file.write(encoded))}
        )
        return {
            "overflow": self._job.artifact_key(blob.name),
            "overflow_bytes": str(blob.bytes),
            "overflow_sha256": blob.sha256,
        }

    def store(
        self, files: Mapping[str, File], read_s: float = 0, compute_s: float = 0
    ) -> dict[str, str]:
        started = time.perf_counter()
        artifacts = self._write(files)
        work = Work(
            artifacts=artifacts,
            read_s=round(read_s, 6),
            compute_s=round(compute_s, 6),
            write_s=round(time.perf_counter() - started, 6),
            versions=versions(),
        )
        return {
            "progress": "1",
            "work": work.model_dump_json(),
            "blobs": " ".join(map(self._job.artifact_key, files)),
            "bytes": str(sum(artifact.bytes for artifact in artifacts)),
        }

    def discard(self) -> None:
        with suppress(OSError):  # a sweep gets them later
            self._blobs.delete(self._written)

    def _write(self, files: Mapping[str, File]) -> list[Artifact]:
        """Wait for room, until the time limit, rather than lose the result or stop Redis."""
        self._written.update(map(self._job.artifact_key, files))
        while True:
            try:
                if shutil.disk_usage(self._disk).free >= self._floor:
                    return self._try_to_write(files)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
            time.sleep(1)

    def _try_to_write(self, files: Mapping[str, File]) -> list[Artifact]:
        blobs = {name: self._blobs.writer(self._job.artifact_key(name)) for name in files}
        with ExitStack() as streams:
            for name, file in files.items():
                file.write(stream := streams.enter_context(io.BufferedWriter(blobs[name])))
                stream.flush()
            self._blobs.commit(*blobs.values())
        return [
            Artifact(
                name=name, media_type=files[name].media_type, bytes=blob.bytes, sha256=blob.sha256
            )
            for name, blob in blobs.items()
        ]
