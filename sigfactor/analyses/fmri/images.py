"""Maps as NIfTI files on the input's grid, and the small pictures that a report shows."""

from collections.abc import Callable
from typing import IO, Any

import numpy as np
from isal import igzip

from sigfactor.analyses.fmri.runs import Study
from sigfactor.reports.exports import File
from sigfactor.threads import parallel_map

_SLICES = 6
_WIDEST_PICTURE = 128


def nifti_file(study: Study, values: Callable[[], np.ndarray]) -> File:
    """`values` gives the mask's voxels: one row, or a row for each volume of the file."""

    def write(file: IO[bytes]) -> None:
        rows = values()
        with igzip.IGzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
            packed.write(_header(study, rows))
            volume = np.zeros(len(study.mean), rows.dtype)
            for row in np.atleast_2d(rows):
                volume[study.voxels] = row
                packed.write(volume.data)

    return File("application/gzip", write)


def _header(study: Study, rows: np.ndarray) -> bytes:
    from nibabel.nifti1 import Nifti1Header
    from nibabel.nifti2 import Nifti2Header

    grid = study.grid
    kind: Any = Nifti1Header if max(grid.shape) < 2**15 else Nifti2Header
    header = kind()
    header.set_data_dtype(rows.dtype)
    header.set_data_shape((*grid.shape, *rows.shape[:-1]))
    header.set_zooms([*(study.voxel_mm or (1, 1, 1)), study.runs[0].plan.tr_s][: 2 + rows.ndim])
    header.set_xyzt_units("mm" if study.voxel_mm else "unknown", "sec")
    if grid.affine is not None:
        header.set_sform(grid.affine, "aligned")
    header.set_data_offset(header.single_vox_offset)
    return bytes(header.binaryblock).ljust(header.single_vox_offset, b"\0")


def pictures(study: Study, z: np.ndarray, threshold: float) -> dict[str, np.ndarray]:
    """For each map, the planes of the third axis with most beyond the threshold, and the mean
    image to draw them on."""
    nx, ny, nz = study.grid.shape
    step = -(-max(nx, ny) // _WIDEST_PICTURE)
    planes = study.voxels // (nx * ny)

    def best_planes(row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        beyond = np.bincount(planes[abs(row) > threshold], minlength=nz)
        chosen = np.sort(np.argsort(-beyond, kind="stable")[:_SLICES])
        slices = np.zeros((len(chosen), nx * ny), np.float32)
        for plane, image in zip(chosen, slices, strict=True):
            own = slice(*np.searchsorted(planes, (plane, plane + 1)))
            image[study.voxels[own] - plane * nx * ny] = row[own]
        return chosen, slices.reshape(-1, ny, nx)[:, ::step, ::step]

    chosen, slices = zip(*parallel_map(best_planes, list(z)), strict=True)
    return {
        "mean_image": study.mean.reshape(nz, ny, nx)[:, ::step, ::step].astype(np.float32).T,
        "slice_index": np.array(chosen),
        "z_slices": np.array(slices).swapaxes(2, 3),
    }
