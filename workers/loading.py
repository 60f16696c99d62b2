"""Turns what a job's record names into the library's inputs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from sigfactor.analyses.outcome import FACTORS, Earlier
from sigfactor.catalog import ANALYSES
from sigfactor.inputs import Input
from sigfactor.readers.options import ReadOptions
from store.blobs import Blobs, artifact_key, signal_key
from store.jobs import findings_of
from store.records import JobInput, JobRecord


class _StoredArrays(Mapping[str, np.ndarray]):
    """Reads each array when it is asked for, so that hundreds of inputs hold no file open."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __getitem__(self, name: str) -> np.ndarray:
        with np.load(self._path) as arrays:
            return np.asarray(arrays[name])

    def __iter__(self) -> Iterator[str]:
        with np.load(self._path) as arrays:
            return iter(list[str](arrays.files))

    def __len__(self) -> int:
        return len(list(iter(self)))


def load_input(item: JobInput, earlier: Mapping[str, JobRecord], blobs: Blobs) -> Input:
    if item.signal is None:
        return Input(load_job(earlier[item.id], blobs), role=item.role)
    path = blobs.path(signal_key(item.id))
    if path.stat().st_size != item.signal.bytes:
        raise OSError("the stored upload has changed")
    return Input(path, ReadOptions.model_validate(item.options), item.role, item.signal.name)


def load_job(job: JobRecord, blobs: Blobs) -> Earlier:
    analysis = ANALYSES[job.analysis]
    return Earlier(
        spec=analysis.spec.model_validate(job.submission.spec),
        result=analysis.result.model_validate(findings_of(job, blobs).result),
        arrays=_StoredArrays(blobs.path(artifact_key(job.id, job.token, FACTORS))),
        id=job.id,
        measured_at=job.time,
    )
