"""Tells the reader of a result what was changed, left out or doubted on the way to it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from sigfactor.analyses.synergies.findings import Processing
from sigfactor.analyses.synergies.screening import FLAT_CONTRAST, Muscle
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.analyses.synergies.timeline import Columns
from sigfactor.errors import InputError, Notice, listing
from sigfactor.runs import runs_of

_FEW_CYCLES_S = 2.0


def about(subject: str | None, notices: Iterable[Notice]) -> list[Notice]:
    """Say which trial or side they are about, where the job has several."""
    prefix = f"{subject}: " if subject else ""
    return [Notice(notice.code, prefix + notice.detail) for notice in notices]


@contextmanager
def errors_about(subject: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if subject is None:
            raise
        raise InputError(error.code, f"{subject}: {error.detail}") from error


def flatness_warnings(muscles: list[Muscle], contrasts: list[float]) -> list[Notice]:
    flat = [m.name for m, each in zip(muscles, contrasts, strict=True) if each < FLAT_CONTRAST]
    detail = (
        f"These channels hardly vary, and were kept as tonic muscles: {listing(flat)}. If they "
        "hold only noise they raise tVAF1, so leave them out with the reading option channels."
    )
    return [Notice("flat_channels", detail)] if flat else []


def processing_warnings(
    done: Processing, muscles: list[Muscle], spec: SynergiesSpec
) -> list[Notice]:
    warnings = []
    if done.band_high_hz and done.band_high_hz < spec.band_high_hz:
        detail = f"The sampling rate limits the band-pass to {done.band_high_hz:g} Hz."
        warnings.append(Notice("band_clamped", detail))
    if any(muscle.trace.hum and muscle.trace.hum.share > 0.01 for muscle in muscles):
        detail = f"Hum at {done.mains_hz:g} Hz was removed from {listing(done.hum_removed)}."
        warnings.append(Notice("hum_removed", detail))
    if done.heartbeat_removed:
        detail = f"The heartbeat was removed from {listing(done.heartbeat_removed)}."
        warnings.append(Notice("heartbeat_removed", detail))
    if done.rest_s:
        detail = f"{done.rest_s:g} s of rest was left out."
        warnings.append(Notice("rest_left_out", detail))
    if done.analysed_s and done.analysed_s < _FEW_CYCLES_S:
        detail = f"Only {done.analysed_s:g} s was analysed. Several cycles give steadier figures."
        warnings.append(Notice("short_recording", detail))
    return warnings


def time_warnings(muscles: list[Muscle], artefacts: np.ndarray, columns: Columns) -> list[Notice]:
    warnings, times = [], columns.times_s
    if artefacts.any():
        spans = (f"{times[a]:.2f} to {times[b - 1]:.2f} s" for a, b in runs_of(artefacts))
        names = (muscle.name for muscle in muscles if muscle.artefacts.any())
        detail = f"Artefacts on {listing(names)} were left out: {listing(spans, most=10)}."
        warnings.append(Notice("artefacts_left_out", detail))
    if gappy := [muscle for muscle in muscles if muscle.trace.missing_share]:
        shares = (f"{muscle.name} ({muscle.trace.missing_share:.2%})" for muscle in gappy)
        detail = f"Missing samples and dropouts were left out of the fit: {listing(shares)}."
        warnings.append(Notice("dropouts_left_out", detail))
    return warnings
