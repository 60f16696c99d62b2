"""BrainVision: a header, its samples and its markers, which come together in a zip."""

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from sigfactor.errors import InputError, Notice
from sigfactor.readers.archive import Archive, with_suffix
from sigfactor.readers.damage import cut_short, damaged, missing_part, reading
from sigfactor.readers.limits import check_channel_count, check_companion_size
from sigfactor.readers.mne_raw import recording_from_raw
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.scratch import linked
from sigfactor.recording import Recording

_KIND = "a BrainVision recording"


def read(
    path: Path, options: ReadOptions, archive: Archive | None = None, main: str = ""
) -> Recording:
    if archive is None:
        raise _incomplete()
    import mne

    check_companion_size(path.stat().st_size)
    header = path.read_bytes().decode(errors="replace")
    # People rename the files and not the names in the header, so the header's own name counts too.
    own_names = (with_suffix(main, suffix) for suffix in (".eeg", ".dat"))
    samples = archive.beside(main, _setting(header, "DataFile"), *own_names)
    markers = archive.beside(main, _setting(header, "MarkerFile"), with_suffix(main, ".vmrk"))
    if samples is None:
        raise _incomplete()
    files = {
        "data_fname": archive.unpack(samples),
        "marker_fname": False,
    }
    with reading(_KIND), ExitStack() as links:
        check_channel_count(int(_setting(header, "NumberOfChannels")))
        if _setting(header, "UseBigEndianOrder").upper() == "YES":
            raise InputError(
                "unsupported_format", "The samples are big-endian. Export them in PC byte order."
            )
        if markers:
            files["marker_fname"] = links.enter_context(linked(archive.unpack(markers), "raw.vmrk"))
        named = links.enter_context(linked(path, "raw.vhdr"))
        raw = mne.io.read_raw_brainvision(named, scale=1e6, overrides=files, verbose="error")
        warnings = cut_short(int(_setting(header, "DataPoints") or 0), raw.n_times, "samples")
        if warnings and _setting(header, "DataOrientation").upper() == "VECTORIZED":
            raise damaged(_KIND, "its samples are cut off, and with them its last channels")
        recording = recording_from_raw("brainvision", raw, options, gain=1e6)
    if markers is None and _setting(header, "MarkerFile"):
        detail = "The zip lacks the .vmrk that the header names, so there are no events."
        warnings += (Notice("missing_markers", detail),)
    return replace(recording, warnings=warnings)


def _incomplete() -> InputError:
    return missing_part(f"part of {_KIND}", "its .vhdr, .eeg and .vmrk")


def _setting(header: str, key: str) -> str:
    found = re.search(rf"^{key} *=(.*)", header, re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else ""
