"""Turns a file or an array into a `Recording`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sigfactor.errors import InputError, listing
from sigfactor.readers.adjust import apply_options
from sigfactor.readers.archive import open_archive
from sigfactor.readers.arrays import recording_from_array
from sigfactor.readers.choose import choose_channels
from sigfactor.readers.formats import FORMATS, detect_format
from sigfactor.readers.gzipped import inflated
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.scratch import scratch_file
from sigfactor.recording import Recording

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


def load_readers() -> None:
    """Import every reader and compile its kernels now, so that forked processes share them.

    The heavy libraries of the rarer formats still load when a file needs them.
    """
    for known in FORMATS.values():
        known.reader()
    with scratch_file() as path:
        path.write_text("time,TA\n0.001,1.5\n0.002,2.5\n")
        read_recording(path)  # chardet loads its models on first use


def _read_packed(path: Path, form: str, options: ReadOptions) -> Recording:
    if form != "zip":
        return _read_gzipped(path, form, options)
    with open_archive(path) as archive:
        main, by_name = archive.main(options.variable)
        options = options.model_copy(update={"variable": None}) if by_name else options
        path = archive.unpack(main)
        form = detect_format(path, main)
        if form in FORMATS and FORMATS[form].has_parts:
            recording: Recording = FORMATS[form].reader().read(path, options, archive, main)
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
    if form not in FORMATS:
        raise InputError(
            "too_deep", "The file is an archive within an archive. Upload the inner one."
        )
    recording: Recording = FORMATS[form].reader().read(path, options)
    return recording
