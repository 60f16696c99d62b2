"""What an image's header can be trusted for: its grid, voxel size and repetition time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sigfactor.analyses.fmri.spec import LONGEST_TR_S, SHORTEST_TR_S, FmriSpec, TrSource
from sigfactor.errors import InputError, Notice
from sigfactor.recording import Grid, Recording

_FEWEST_VOLUMES, _MOST_VOLUMES = 12, 5000
_SAME_PLACE_VOXELS = 0.05
_SAME_TR = 1e-3


def common_grid(runs: Sequence[Recording], mask: Recording | None, spec: FmriSpec) -> Grid:
    named = [(f"Run {index}", run) for index, run in enumerate(runs)]
    grid = _grid_of(*named[0])
    for name, image in [*named[1:], *([("The mask", mask)] if mask else [])]:
        _check_same_grid(name, _grid_of(name, image), grid)
    for name, run in named:
        _check_length(name, run.stream().samples, spec.skip_volumes)
    if mask and mask.stream().samples > 1:
        raise InputError(
            "invalid_mask",
            f"The mask has {mask.stream().samples} volumes. Give a 3-D image that is not zero "
            "inside the brain.",
        )
    return grid


def placement(grid: Grid) -> np.ndarray | None:
    """The affine, unless it is the identity that programs write when they have none."""
    lost = grid.affine is None or np.allclose(abs(grid.affine[:3]), np.eye(3, 4))
    return None if lost else grid.affine


def voxel_size(grid: Grid, spec: FmriSpec) -> tuple[list[float] | None, list[Notice]]:
    """Programs that lose the size write 1, so a header must show that it did not."""
    affine, sizes = placement(grid), list(grid.voxel_mm)
    if affine is not None and set(sizes) == {1}:
        sizes = np.linalg.norm(affine[:3, :3], axis=0).round(4).tolist()
    witnesses = grid.voxel_unit_stated + (affine is not None) + (set(sizes) != {1})
    credible = witnesses >= 2 and all(0.01 <= size <= 100 for size in sizes)
    if spec.voxel_mm and credible and not np.allclose(spec.voxel_mm, sizes, rtol=0.02):
        detail = f"The header says {_by(sizes)} mm; voxel_mm, {_by(spec.voxel_mm)}, was used."
        return spec.voxel_mm, [Notice("voxel_size_mismatch", detail)]
    if spec.voxel_mm or credible:
        return spec.voxel_mm or [round(size, 5) for size in sizes], []
    if spec.fwhm_mm:
        raise InputError(
            "voxel_size_required",
            f"The header gives the voxel size as {_by(grid.voxel_mm)}, with no unit or affine to "
            "vouch for it. Give voxel_mm, or set fwhm_mm to 0 to smooth nothing.",
        )
    return None, []


def repetition_time(
    run: Recording, grid: Grid, sidecar: Mapping[str, Any] | None, spec: FmriSpec
) -> tuple[float, TrSource, list[Notice]]:
    claims: list[tuple[float, TrSource]] = []
    header_s = grid.tr_s if grid.tr_unit_stated else None
    rate_hz = run.stream().rate_hz
    if spec.tr_s:
        claims.append((spec.tr_s, "request"))
    elif rate_hz and not (header_s and math.isclose(1 / rate_hz, header_s, rel_tol=1e-6)):
        claims.append((_checked_tr(1 / rate_hz, "The reading option rate_hz"), "request"))
    if sidecar and "RepetitionTime" in sidecar:
        stated = sidecar["RepetitionTime"]
        if not claims or _is_tr(stated):
            claims.append((_checked_tr(stated, "The sidecar's RepetitionTime"), "sidecar"))
    if header_s and (claims or (0.1 <= header_s <= 20 and header_s != 1)):
        claims.append((round(header_s, 6), "header"))
    if not claims:
        unit = " s" if header_s else " with no unit"
        says = f"gives the TR as {grid.tr_s:g}{unit}" if grid.tr_s else "gives no TR"
        raise InputError(
            "tr_required",
            f"The header {says}. Programs that lose the TR write 1 or drop its unit, and a wrong "
            "TR gives a wrong result. Give tr_s, or the run's BIDS sidecar.",
        )
    (tr_s, source), *others = claims
    notices = [
        Notice(
            "tr_mismatch", f"The {who} gives a TR of {s:g} s; the {source}'s {tr_s:g} s was used."
        )
        for s, who in others
        if not math.isclose(s, tr_s, rel_tol=_SAME_TR)
    ]
    return tr_s, source, notices


def _is_tr(value: object) -> bool:
    number = isinstance(value, int | float) and not isinstance(value, bool)
    return number and SHORTEST_TR_S <= value <= LONGEST_TR_S  # type: ignore[operator]


def _checked_tr(value: Any, whose: str) -> float:
    if not _is_tr(value):
        raise InputError(
            "invalid_tr",
            f"{whose} gives a TR of {str(value)[:40]!r}, which is no number of seconds from "
            f"{SHORTEST_TR_S:g} to {LONGEST_TR_S:g}. It may be in milliseconds. Give tr_s.",
        )
    return float(value)


def _grid_of(name: str, image: Recording) -> Grid:
    if image.grid is None:
        raise InputError(
            "not_an_image",
            f"{name} is not a NIfTI image ({image.format}). Give events, confounds and sidecars "
            "their roles. For a matrix of signals use the analysis ica.",
        )
    return image.grid


def _check_length(name: str, volumes: int, skipped: int) -> None:
    if volumes == 1:
        raise InputError(
            "not_a_time_series",
            f"{name} is a 3-D image. Give a 4-D run, joining its volumes if they are separate "
            "files. A mask takes the role mask.",
        )
    if not _FEWEST_VOLUMES <= volumes - skipped <= _MOST_VOLUMES:
        raise InputError(
            "volume_count",
            f"{name} has {volumes} volumes, of which skip_volumes drops {skipped}. A run must keep "
            f"{_FEWEST_VOLUMES} to {_MOST_VOLUMES}; give a longer one as several runs.",
        )


def _check_same_grid(name: str, other: Grid, grid: Grid) -> None:
    if other.shape != grid.shape:
        difference = f"has {_by(other.shape)} voxels, and run 0 has {_by(grid.shape)}"
    elif other.affine is None or grid.affine is None:
        return
    else:
        # The farthest that any voxel can lie from its namesake.
        apart = (abs(other.affine - grid.affine)[:3] @ [*grid.shape, 1]).max()
        if apart <= _SAME_PLACE_VOXELS * np.linalg.norm(grid.affine[:3, :3], axis=0).min():
            return
        difference = f"has another affine than run 0, which puts voxels up to {apart:.3g} mm apart"
    raise InputError("grid_mismatch", f"{name} {difference}. Resample them to one grid.")


def _by(sizes: Sequence[float]) -> str:
    return " x ".join(f"{size:g}" for size in sizes)
