"""NumPy's .npz: one array of samples, perhaps with its rate and channel names beside it."""

import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format

from sigfactor.readers import limits
from sigfactor.readers.damage import reading
from sigfactor.readers.npy import MOST_HEADER_BYTES, Header, check_header, read_header
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.variables import Variable, recording_from_variables
from sigfactor.recording import Recording


def read(path: Path, options: ReadOptions) -> Recording:
    with reading("an .npz"), zipfile.ZipFile(path) as archive:
        entries = [name for name in archive.namelist() if name.endswith(".npy")]
        limits.check_part_count(len(entries), "arrays")
        variables = {}
        for entry in entries:
            with archive.open(entry) as file:
                header = read_header(file)
            load = partial(_load, archive, entry, header)
            variables[entry.removesuffix(".npy")] = Variable(header.shape, header.dtype, load)
        return recording_from_variables("npz", variables, options)


def _load(archive: zipfile.ZipFile, entry: str, header: Header) -> np.ndarray:
    if header.dtype.kind != "U":
        check_header(header)
    size = header.size * header.dtype.itemsize
    limits.check_declared_size(size, archive.getinfo(entry).compress_size)
    with archive.open(entry) as file:
        return npy_format.read_array(file, allow_pickle=False, max_header_size=MOST_HEADER_BYTES)
