"""Sizes past which a file is refused before it is decoded. Each is set above real use."""

from sigfactor.errors import InputError

MAX_DECODED_BYTES = 4 * 2**30
MAX_CHANNELS = 10_000
MAX_LINE_CHARS = 32 * 2**20  # a channel in a row is one long line
MAX_HEADER_LINES = 2_000
MAX_FOOTER_LINES = 2_000
MAX_ARRAYS = 10_000
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 32 * 2**20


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
    if length > MAX_LINE_CHARS:
        raise InputError(
            "line_too_long",
            f"A line is longer than the limit of {MAX_LINE_CHARS:,} characters. Save the table "
            "with one row for each sample.",
        )


def check_expansion(size: int, compressed_size: int) -> None:
    """A gzip file does not state its size, so one built to expand is known by its ratio."""
    if size > FREE_EXPANSION_BYTES and size > MAX_EXPANSION * compressed_size:
        raise InputError(
            "too_large",
            f"The file expands more than {MAX_EXPANSION} times, the limit past its first "
            f"{FREE_EXPANSION_BYTES // 2**20} MiB. Upload it uncompressed if it is a recording.",
        )
