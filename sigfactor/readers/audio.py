"""WAV and FLAC. Integers are scaled to ±1; floats are left as they are."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from sigfactor.errors import InputError, Notice
from sigfactor.readers.choose import Stored, load_chosen
from sigfactor.readers.damage import cut_short, reading
from sigfactor.readers.limits import check_declared_size
from sigfactor.readers.options import ReadOptions
from sigfactor.recording import Channel, Recording
from sigfactor.threads import parallel_map, thread_count

_BLOCK_VALUES = 2**17
# libsndfile reads a short WAV without complaint, but its log has `data : 8000 (should be 500)`.
_SHORT_DATA = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.MULTILINE)
_STREAMED = 2**31 - 2**16  # a recorder that cannot seek declares about the most that it can


def read(path: Path, options: ReadOptions) -> Recording:
    with reading("a WAV or FLAC file"), soundfile.SoundFile(path) as sound:
        load = partial(_load, sound, path)
        stored = Stored(load, (Channel(""),) * sound.channels, float(sound.samplerate))
        (stream,) = load_chosen([stored], options)
        if not stream.samples:
            raise InputError("empty_file", "The sound file holds no samples. Export it again.")
        warnings = cut_short(sound.frames, stream.samples, "samples") or _short_data(sound)
        return Recording("flac" if sound.format == "FLAC" else "wav", (stream,), warnings=warnings)


def _load(sound: Any, path: Path, rows: list[int]) -> np.ndarray:
    dtype = np.dtype(np.float64 if sound.subtype in ("PCM_32", "DOUBLE") else np.float32)
    check_declared_size(sound.frames * len(rows) * dtype.itemsize, path.stat().st_size)
    data = np.empty((sound.frames, len(rows)), dtype)
    step = max(_BLOCK_VALUES // sound.channels, 1)
    threads = thread_count() if sound.seekable() else 1  # some codecs decode only from the start
    share = step * (len(data) // (step * threads) + 1)
    firsts = range(0, len(data), share)
    counts = parallel_map(lambda at: _fill(data[at : at + share], path, at, step, rows), firsts)
    ends = (at + count for at, count in zip(firsts, counts, strict=True) if count < share)
    return data[: next(ends, len(data))].T


def _fill(data: np.ndarray, path: Path, first: int, step: int, rows: list[int]) -> int:
    """Read from sample `first` on. Returns how many there were."""
    done = 0
    try:
        with soundfile.SoundFile(path) as sound:
            chosen = slice(None) if rows == list(range(sound.channels)) else rows
            # NumPy scales the usual integers far sooner than the library does.
            stored, scale = ("int16", 2**-15) if sound.subtype == "PCM_16" else (data.dtype.name, 1)
            if first:
                sound.seek(first)
            for at in range(0, len(data), step):
                block = sound.read(min(step, len(data) - at), stored, always_2d=True)[:, chosen]
                np.multiply(block, scale, out=data[done : done + len(block)], dtype=data.dtype)
                done += len(block)
    except soundfile.LibsndfileError:  # a FLAC that ends in the middle of a frame
        if not first + done:
            raise
    return done


def _short_data(sound: Any) -> tuple[Notice, ...]:
    found = _SHORT_DATA.search(sound.extra_info)
    if found is None or int(found[1]) >= _STREAMED:
        return ()
    return cut_short(int(found[1]), int(found[2]), "bytes of samples")
