"""Turns whatever a format's library makes of a bad file into our own error."""

import errno
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from sigfactor.errors import InputError, Notice

_MACHINE_FAULTS = (
    errno.EDQUOT, errno.EIO, errno.EMFILE, errno.ENFILE, errno.ENOSPC, errno.EROFS, errno.ESTALE,
)  # fmt: skip


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Libraries raise almost anything on a bad file, OSError included, and warn of the rest."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError, ImportError):
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise  # a panic is how a library in Rust says the same
        if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
            raise
        if isinstance(error, OSError) and error.errno == errno.ENOMEM:
            raise MemoryError from error
        raise damaged(kind) from error


def damaged(kind: str, cause: str = "it is cut off or damaged") -> InputError:
    return InputError(
        "damaged_file", f"The file begins like {kind}, but {cause}. Export or upload it again."
    )


def missing_part(what: str, parts: str) -> InputError:
    return InputError(
        "missing_part", f"The file is {what}. Put {parts} into one zip, and upload that."
    )


def cut_short(declared: int, present: int, what: str) -> tuple[Notice, ...]:
    detail = f"The file declares {declared:,} {what} and holds {present:,}; it was cut short."
    return (Notice("short_file", detail),) if present < declared else ()
