"""NumPy's .npz."""

from pathlib import Path

import numpy as np

from sigfactor.readers.arrays import recording_from_array
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Recording


def matches(head: bytes) -> bool:
    return head.startswith(b"PK")


def read(path: Path, options: ReadOptions) -> Recording:
    return recording_from_array(next(iter(np.load(path).values())), options, "npz")
