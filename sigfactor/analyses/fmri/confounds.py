"""The columns of a confounds file to remove, and the head motion among them."""

import re
from dataclasses import dataclass

import numpy as np

from sigfactor.analyses.fmri.spec import FmriSpec
from sigfactor.dsp.imaging.motion import framewise_displacement
from sigfactor.errors import InputError, Notice, listing
from sigfactor.readers.names import NameIndex
from sigfactor.recording import Recording

# As fMRIPrep, its first versions, and most scripts spell them.
_SHIFT = re.compile(r"(?:trans(?:lation)?[ _.-]?|t|d)?[xyz]")
_TURN = re.compile(r"(?:rot(?:ation)?[ _.-]?|r)[xyz]|pitch|roll|yaw")
_NAMELESS = re.compile(r"ch\d+")
_LARGEST_RADIANS = 0.3
_RADIANS_PER_MM = 0.2  # heads turn about 0.02 radians, or one degree, for each mm that they shift
_RESTLESS_MM, _RESTLESS_SHARE = 0.5, 0.2


@dataclass(frozen=True, slots=True)
class Confounds:
    """Each is (columns, volumes), with zero mean."""

    removed: np.ndarray
    motion: np.ndarray
    displacement_mm: np.ndarray | None


def read_columns(table: Recording | None, volumes: int, spec: FmriSpec) -> Confounds:
    """`volumes` counts the skipped ones too."""
    kept = volumes - spec.skip_volumes
    if table is None:
        if spec.confounds:
            raise InputError(
                "invalid_confounds",
                "confounds names columns, but the run has no input with the role confounds.",
            )
        return Confounds(np.empty((0, kept)), np.empty((0, kept)), None)
    stream = table.stream()
    if stream.samples not in (volumes, kept) or table.grid:
        raise InputError(
            "invalid_confounds",
            f"The confounds have {stream.samples} rows, and the run has {volumes} volumes. Give "
            "the table of this run, with one row for each volume.",
        )
    columns, names = _centred(stream.data[:, -kept:]), stream.names
    nameless = all(map(_NAMELESS.fullmatch, names))
    shifts, turns = _motion_by_size(stream.data) if nameless else _motion_by_name(names)
    if spec.confounds is not None:
        index = NameIndex(names)
        chosen = sorted({at for name in spec.confounds for at in index.find(name, "confounds")})
    elif not (chosen := list(range(len(names))) if nameless else shifts + turns):
        raise InputError(
            "invalid_confounds",
            f"The confounds have no motion columns, such as trans_x. Name those to remove in "
            f"confounds, from: {listing(names)}.",
        )
    displacement = None
    if len(shifts) == len(turns) == 3:
        in_degrees = _in_degrees(columns[shifts], columns[turns])
        radians = np.radians(columns[turns]) if in_degrees else columns[turns]
        displacement = framewise_displacement(columns[shifts], radians)
    return Confounds(columns[chosen], columns[shifts + turns], displacement)


def motion_notices(
    displacement_mm: np.ndarray | None, voxel_mm: list[float] | None
) -> list[Notice]:
    if displacement_mm is None:
        return []
    largest, restless = displacement_mm.max(), (displacement_mm > _RESTLESS_MM).mean()
    if largest <= min(voxel_mm or [np.inf]) and restless <= _RESTLESS_SHARE:
        return []
    detail = (
        f"The head moved by up to {largest:.2f} mm between volumes, and by over {_RESTLESS_MM} mm "
        f"in {restless:.0%} of them. Components may be motion; consider leaving the run out."
    )
    return [Notice("head_motion", detail)]


def _in_degrees(shifts: np.ndarray, turns: np.ndarray) -> bool:
    """As AFNI writes them. The unit shows only in how large the turns are."""
    return bool(
        abs(turns).max() > _LARGEST_RADIANS or turns.std() > _RADIANS_PER_MM * shifts.std() > 0
    )


def _centred(data: np.ndarray) -> np.ndarray:
    """A missing value, such as the first of a derivative, takes the column's mean."""
    known = np.abs(data, dtype=np.float64) < 1e100
    means = data.sum(axis=1, where=known, dtype=np.float64) / np.maximum(known.sum(axis=1), 1)
    return np.where(known, data - means[:, None], 0.0)


def _motion_by_name(names: list[str]) -> tuple[list[int], list[int]]:
    shifts, turns = (
        [at for at, name in enumerate(names) if kind.fullmatch(name.casefold())]
        for kind in (_SHIFT, _TURN)
    )
    return shifts, turns


def _motion_by_size(data: np.ndarray) -> tuple[list[int], list[int]]:
    """FSL puts the rotations first and SPM last. In radians they are much the smaller three."""
    if len(data) < 6:
        return [], []
    first, second = [0, 1, 2], [3, 4, 5]
    sizes = _centred(data[:6]).std(axis=1)
    return (first, second) if sizes[first].sum() > sizes[second].sum() else (second, first)
