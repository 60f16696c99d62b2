"""Sizes past which a file is refused before it is decoded. Each is set above real use."""

from sigfactor.errors import InputError

MAX_DECODED_BYTES = 4 * 2**30
MAX_CHANNELS = 10_000
MAX_LINE_BYTES = 32 * 2**20  # a channel in a row is one long line
MAX_HEADER_LINES = 2_000
MAX_FOOTER_LINES = 2_000
MAX_PARTS = 10_000  # the arrays or files within one file
MAX_SPLIT_PARTS = 100  # of one recording in a zip; each is held open
MAX_MAT_CELLS = 1_000_000
MAX_HDF5_CELLS = 100_000  # each takes far longer to visit
MAX_EVENTS = 1_000_000
MAX_NESTING = 32
MAX_COMPANION_BYTES = 16 * 2**20  # an events table or a sidecar
MAX_CELLS = 50_000_000  # of a sheet, which its library holds at some 60 bytes a cell
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 32 * 2**20
FREE_DECLARED_BYTES = 256 * 2**20  # a brain mask is nearly all zeros


def check_decoded_size(size: int) -> None:
    if size > MAX_DECODED_BYTES:
        raise InputError(
            "too_large",
            f"Decoded, the file takes at least {size / 2**30:.3g} GiB, and the limit is "
            f"{MAX_DECODED_BYTES / 2**30:g} GiB. Split the recording or save fewer channels.",
        )


def check_channel_count(count: int) -> None:
    if count > MAX_CHANNELS:
        raise InputError(
            "too_many_channels",
            f"The file has {count:,} channels, and the limit is {MAX_CHANNELS:,}. If those are "
            "its samples, say so with the reading option layout.",
        )


def check_line_length(length: int) -> None:
    if length > MAX_LINE_BYTES:
        raise InputError(
            "line_too_long",
            f"A line is longer than the limit of {MAX_LINE_BYTES / 2**20:g} MiB. Save the table "
            "with one row for each sample.",
        )


def check_expansion(size: int, compressed_size: int, free: int = FREE_EXPANSION_BYTES) -> None:
    """A gzip file does not state its size, so one built to expand is known by its ratio."""
    if size > free and size > MAX_EXPANSION * compressed_size:
        raise InputError(
            "too_large",
            f"The file expands more than {MAX_EXPANSION} times, to at least {size / 2**20:,.0f} "
            f"MiB, and the limit for such a file is {free // 2**20} MiB. Upload it uncompressed "
            "if it is a recording.",
        )


def check_declared_size(size: int, stored_size: int) -> None:
    """For a format that may be compressed, and that says beforehand what it will expand to."""
    check_decoded_size(size)
    check_expansion(size, stored_size, FREE_DECLARED_BYTES)


def check_part_count(count: int, parts: str, most: int = MAX_PARTS) -> None:
    if count > most:
        raise InputError(
            "too_large",
            f"The file holds more than the limit of {most:,} {parts}. Save the recording by "
            "itself, or split it.",
        )


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(
            "too_deep",
            f"The file nests deeper than the limit of {MAX_NESTING} levels. Save the recording "
            "by itself.",
        )


def check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(
            "too_large",
            f"The sheet spans {count:,} cells, and the limit is {MAX_CELLS:,}. Clear any stray "
            "cell far from the table, or save it as CSV.",
        )


def check_companion_size(size: int) -> None:
    if size > MAX_COMPANION_BYTES:
        raise InputError(
            "too_large",
            f"An events table or sidecar may take {MAX_COMPANION_BYTES // 2**20} MiB, and this "
            "file is larger. Check that each input has the right role.",
        )
