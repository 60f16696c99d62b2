"""Turns what a job's record names into the library's inputs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np

from sigfactor.analyses.outcome import Earlier
from sigfactor.catalog import ANALYSES
from sigfactor.errors import InputError
from sigfactor.inputs import Input
from sigfactor.readers.options import ReadOptions
from sigfactor.reports.formats import FACTORS
from store.blobs.base import Blobs
from store.blobs.keys import signal_key
from store.jobs import findings_of
from store.records import JobInput, JobRecord


class _StoredArrays(Mapping[str, np.ndarray]):
    """Fetches the file when it is first needed, and reads each array when it is asked for."""

    def __init__(self, fetch: Callable[[], Path]) -> None:
        self._path = cache(fetch)

    def __getitem__(self, name: str) -> np.ndarray:
        with np.load(self._path()) as arrays:
            return np.asarray(arrays[name])

    def __iter__(self) -> Iterator[str]:
        with np.load(self._path()) as arrays:
            return iter(list[str](arrays.files))

    def __len__(self) -> int:
        return len(list(iter(self)))


class Loader:
    """Its files stay on this machine until `files` closes."""

    def __init__(self, blobs: Blobs, earlier: Mapping[str, JobRecord], files: ExitStack) -> None:
        self._blobs = blobs
        self._earlier = earlier
        self._files = files

    def input(self, item: JobInput) -> Input:
        if item.signal is None:
            return Input(self.job(self._earlier[item.id]), role=item.role)
        path = self._fetch(signal_key(item.id), item.signal.sha256)
        return Input(path, ReadOptions.model_validate(item.options), item.role, item.signal.name)

    def job(self, job: JobRecord) -> Earlier:
        analysis = ANALYSES[job.analysis]
        has_arrays = job.work and any(item.name == FACTORS for item in job.work.artifacts)
        return Earlier(
            spec=analysis.spec.model_validate(job.submission.spec),
            result=analysis.result.model_validate(findings_of(job, self._blobs).result),
            arrays=_StoredArrays(lambda: self.artifact(job, FACTORS)) if has_arrays else {},
            id=job.id,
            measured_at=job.time,
        )

    def whole(self, job: JobRecord) -> JobRecord:
        return job.model_copy(update={"findings": findings_of(job, self._blobs)})

    def artifact(self, job: JobRecord, name: str) -> Path:
        for artifact in job.artifacts:
            if artifact.name == name:
                return self._fetch(job.artifact_key(name), artifact.sha256)
        raise InputError(
            "artifacts_expired",
            f"The artifacts of {job.id} have expired. Run that job again, and pin it.",
        )

    def _fetch(self, key: str, sha256: str) -> Path:
        return self._files.enter_context(self._blobs.local_file(key, sha256))
