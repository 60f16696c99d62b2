"""Turns a file or an array into a `Recording`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from sigfactor.errors import InputError, listing
from sigfactor.readers import (
    audio,
    brainvision,
    c3d,
    edf,
    fif,
    json,
    nifti,
    npy,
    npz,
    parquet,
    tdms,
    uff,
    xlsx,
)
from sigfactor.readers.adjust import apply_options
from sigfactor.readers.archive import inflated, open_archive
from sigfactor.readers.arrays import recording_from_array
from sigfactor.readers.choose import choose_channels
from sigfactor.readers.formats import detect_format
from sigfactor.readers.matlab import reader as matlab
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table.assemble import assemble
from sigfactor.readers.text import reader as text
from sigfactor.recording import Recording

Reader = Callable[[Path, ReadOptions], Recording]

# These apply `rename` and `channels` themselves, so as to load no other channel.
_CHOOSING: dict[str, Reader] = {
    "audio": audio.read,
    "c3d": c3d.read,
    "edf": edf.read,
    "fif": fif.read,
    "mat": matlab.read,
    "nifti": nifti.read,
    "tdms": tdms.read,
    "uff": uff.read,
}
_OTHERS: dict[str, Reader] = {
    "json": json.read,
    "npy": npy.read,
    "npz": npz.read,
    "parquet": parquet.read,
    "text": lambda path, options: assemble(text.read_table(path, options), options),
    "xlsx": lambda path, options: assemble(xlsx.read_table(path, options), options),
}
_DEFAULTS = ReadOptions()


def read_recording(
    source: Path | np.ndarray | Recording,
    options: ReadOptions = _DEFAULTS,
    *,
    name: str | None = None,
) -> Recording:
    """Read `source` and apply the options. Raises `InputError` for anything unusable.

    The content decides the format. `name`, the user's name for the file, only serves messages.
    """
    if isinstance(source, Path):
        recording = _read_packed(source, detect_format(source, name), options)
    elif isinstance(source, np.ndarray):
        recording = choose_channels(recording_from_array(source, options, "array"), options)
    else:
        recording = source if source.grid else choose_channels(source, options)
    return apply_options(recording, options)


def _read_packed(path: Path, form: str, options: ReadOptions) -> Recording:
    if form != "zip":
        return _read_gzipped(path, form, options)
    with open_archive(path) as archive:
        main, by_name = archive.main(options.variable)
        options = options.model_copy(update={"variable": None}) if by_name else options
        path = archive.unpack(main)
        form = detect_format(path, main)
        if form == "brainvision":
            recording = brainvision.read(archive, main, options)
        elif form == "fif":
            recording = fif.read(path, options, archive, main)
        elif form == "mat":
            recording = matlab.read(path, options, archive, main)
        else:
            recording = _read_gzipped(path, form, options)
        others = archive.unread()
    skipped = (f"other files: {listing(others)}",) if others else ()
    return replace(recording, skipped=recording.skipped + skipped)


def _read_gzipped(path: Path, form: str, options: ReadOptions) -> Recording:
    if form != "gzip":
        return _read_plain(path, form, options)
    with inflated(path) as content:
        return _read_plain(content, detect_format(content), options)


def _read_plain(path: Path, form: str, options: ReadOptions) -> Recording:
    if form in _CHOOSING:
        return _CHOOSING[form](path, options)
    if form in _OTHERS:
        return choose_channels(_OTHERS[form](path, options), options)
    if form == "brainvision":
        raise brainvision.incomplete()
    raise InputError("too_deep", "The file is an archive within an archive. Upload the inner one.")
