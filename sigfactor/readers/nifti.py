"""NIfTI-1 and NIfTI-2, plain or gzipped: voxels by volumes, held once, in single precision."""

import math
from pathlib import Path
from typing import IO, Any

import numpy as np

from sigfactor.errors import InputError
from sigfactor.readers.arrays import check_type
from sigfactor.readers.damage import cut_short, damaged, reading
from sigfactor.readers.gzipped import content_of
from sigfactor.readers.interleaved import map_records
from sigfactor.readers.limits import check_declared_size
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Grid, Recording, Stream, Voxels

_KIND = "a NIfTI image"
_HEADER_BYTES = {1: 348, 2: 540}
_BLOCK_VALUES = 2**18
# By the codes in `xyzt_units`.
_MM = {1: 1000.0, 2: 1.0, 3: 1e-3}
_SECONDS = {8: 1.0, 16: 1e-3, 24: 1e-6}


def read(path: Path, options: ReadOptions) -> Recording:
    import nibabel

    if options.channels or options.rename:
        raise InputError(
            "channel_not_found", "An image has no channels to choose or rename. Give it a mask."
        )
    with reading(_KIND), path.open("rb") as raw:
        file = content_of(raw)
        head = file.read(_HEADER_BYTES[1])
        version = 1 if head.endswith((b"n+1\0", b"ni1\0")) else 2
        header_class: Any = nibabel.Nifti1Header if version == 1 else nibabel.Nifti2Header
        header = header_class(head + file.read(_HEADER_BYTES[version] - len(head)), check=False)
        if not header["magic"].item().startswith(b"n+"):
            raise InputError(
                "unsupported_format",
                "The file is the header of an .hdr and .img pair. Save the image as one .nii.",
            )
        shape, volumes = _shape(header)
        check_type(header.get_data_dtype())
        check_declared_size(4 * math.prod(shape) * volumes, _stored_size(path, header))
        data = _volumes(file, path if file is raw else None, header, math.prod(shape), volumes)
        grid = _grid(header, shape, volumes)
    rate_hz = 1 / grid.tr_s if grid.tr_s and grid.tr_unit_stated else None
    stream = Stream(data.T, Voxels(shape), rate_hz)
    return Recording(
        "nifti", (stream,), warnings=cut_short(volumes, len(data), "volumes"), grid=grid
    )


def _stored_size(path: Path, header: Any) -> int:
    """As if in single precision, so that bytes turned to floats do not count as expansion."""
    return int(path.stat().st_size * max(4 // header.get_data_dtype().itemsize, 1))


def _shape(header: Any) -> tuple[tuple[int, int, int], int]:
    lengths = [int(length) for length in header.get_data_shape()]
    x, y, z, *rest = [*lengths, *[1] * (3 - len(lengths))]
    if min(lengths) < 1:
        raise damaged(_KIND, f"its shape is {tuple(lengths)}")
    if sum(length > 1 for length in rest) > 1:
        raise InputError(
            "unsupported_array",
            f"The image has shape {tuple(lengths)}. Save three axes of space and one of time.",
        )
    return (x, y, z), math.prod(rest)


def _volumes(
    file: IO[bytes], path: Path | None, header: Any, voxels: int, volumes: int
) -> np.ndarray:
    """The whole volumes that the file holds, as (volumes, voxels).

    `path` is given where the values lie there as they are, for several threads to read.
    """
    dtype = header.get_data_dtype()
    slope, intercept = float(header["scl_slope"]), float(header["scl_inter"])
    if not (slope and math.isfinite(slope)):
        slope, intercept = 1.0, 0.0
    intercept = intercept if math.isfinite(intercept) else 0.0
    offset = max(int(header["vox_offset"]), len(header.binaryblock) + 4)
    flat = np.empty(voxels * volumes, np.float32)

    def fill(span: slice, stored: np.ndarray) -> None:
        part = flat[span]
        with np.errstate(all="ignore"):
            part[:] = stored
            if (slope, intercept) != (1, 0):
                part *= slope
                part += intercept

    if path:
        done = min(len(flat), (path.stat().st_size - offset) // dtype.itemsize)
        map_records(fill, path, offset, dtype, done)
    else:
        check_declared_size(offset, 0)
        file.read(offset - len(header.binaryblock))
        done = 0
        while content := file.read(min(len(flat) - done, _BLOCK_VALUES) * dtype.itemsize):
            stored = np.frombuffer(content, dtype, len(content) // dtype.itemsize)
            fill(slice(done, done := done + len(stored)), stored)
        file.read(1)  # a gzip's checksum stands at its end
    if done < voxels:
        raise damaged(_KIND, "it is cut off within its first volume")
    return flat[: done - done % voxels].reshape(-1, voxels)


def _grid(header: Any, shape: tuple[int, int, int], volumes: int) -> Grid:
    units = int(header["xyzt_units"])
    mm, seconds = _MM.get(units & 0o7), _SECONDS.get(units & 0o70)
    *sizes, step = (abs(float(str(size))) for size in header["pixdim"][1:5])
    sized = all(0 < size < math.inf for size in sizes)
    x, y, z = (size * (mm or 1) if 0 < size < math.inf else 1.0 for size in sizes)
    tr_s = float(f"{step * (seconds or 1):.9g}") if volumes > 1 and 1e-9 < step < 1e9 else None
    return Grid(
        shape,
        _affine(header, mm or 1),
        (x, y, z),
        tr_s,
        voxel_unit_stated=sized and mm is not None,
        tr_unit_stated=tr_s is not None and seconds is not None,
    )


def _affine(header: Any, mm: float) -> np.ndarray | None:
    if not (header["sform_code"] > 0 or header["qform_code"] > 0):
        return None
    if header["pixdim"][0] != -1:
        header["pixdim"][0] = 1  # the standard's reading of any other value
    affine = np.array(header.get_sform() if header["sform_code"] > 0 else header.get_qform())
    affine[:3] *= mm
    return affine if np.isfinite(affine).all() and np.linalg.det(affine) else None
