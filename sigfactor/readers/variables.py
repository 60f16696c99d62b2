"""A file of named arrays, such as a .mat: which holds the samples, and what stands beside it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Self

import numpy as np

from sigfactor.errors import InputError, listing
from sigfactor.readers.arrays import as_float, check_type, recording_from_array
from sigfactor.readers.choose import choose_channels
from sigfactor.readers.limits import MAX_CHANNELS, check_decoded_size
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.table import labels
from sigfactor.readers.table.columns import Column, recording_from_columns
from sigfactor.recording import Recording

# In lower case without underscores. Not `rate`, which may be a shaft's.
_RATE_KEYS = (
    "ratehz", "fs", "sfreq", "srate", "sr", "fsample", "samplerate", "samplingrate",
    "samplefrequency", "samplingfrequency", "sampfreq", "samplingfreq", "samplefreq", "fshz",
)  # fmt: skip
_NAME_KEYS = ("channels", "channelnames", "chnames", "names", "labels", "label", "muscles")
_SETTING_SIZE = 32  # beside a long signal, an array this small is a setting


@dataclass(frozen=True, slots=True)
class Variable:
    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], np.ndarray]

    @classmethod
    def of(cls, array: np.ndarray) -> Self:
        return cls(array.shape, array.dtype, lambda: array)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_vector(self) -> bool:
        return self.size > 1 and self.size in self.shape and self.dtype.kind in "biuf"


Variables = Mapping[str, Variable]  # by dotted path


def recording_from_variables(form: str, variables: Variables, options: ReadOptions) -> Recording:
    chosen = _choose(variables, options.variable)
    first = variables[chosen[0]]
    check_decoded_size(sum(variables[p].size * variables[p].dtype.itemsize for p in chosen))
    own = _key(chosen[0])  # `fs_emg` is the rate of `emg`, whatever `fs` says
    own_keys = [name for key in _RATE_KEYS for name in (key + own, own + key)]
    rate_at = _beside(variables, chosen[0], own_keys, _is_number)
    rate_at = rate_at or _beside(variables, chosen[0], _RATE_KEYS, _is_number)
    rate_hz = float(variables[rate_at].load().item()) if rate_at else None
    rate_hz = rate_hz if rate_hz and 1e-6 <= rate_hz <= 1e10 else None
    names_at = _beside(variables, chosen[0], _NAME_KEYS, _may_be_names)
    names = [str(name).strip() for name in variables[names_at].load().flat] if names_at else []
    time_at = _clock_for(variables, chosen[0])
    if first.is_vector and len(names) != len(chosen):
        names = [_leaf(path) for path in chosen]

    array = first.load()
    if len(chosen) > 1 or time_at:
        check_type(array.dtype)
        rows = [array, *(variables[path].load() for path in chosen[1:])]
        time = {_leaf(time_at): variables[time_at].load().ravel()} if time_at else {}
        recording = _side_by_side(form, rows, names, time, rate_hz)
    else:
        recording = recording_from_array(array, options, form, names=names, rate_hz=rate_hz)
    used = {*chosen, rate_at, names_at, time_at}
    others = [path for path in variables if path not in used]
    skipped = (f"other arrays: {listing(others)}",) if others else ()
    return choose_channels(replace(recording, skipped=recording.skipped + skipped), options)


def _side_by_side(
    form: str,
    arrays: Sequence[np.ndarray],
    names: Sequence[str],
    time: Mapping[str, np.ndarray],
    rate_hz: float | None,
) -> Recording:
    """Vectors of one length, or one matrix and its times, as the columns of a table."""
    samples = next((len(times) for times in time.values()), arrays[0].size)
    blocks = [np.squeeze(array) for array in arrays]
    blocks = [np.atleast_2d(b if b.shape[-1] == samples else b.T) for b in blocks]
    count = sum(map(len, blocks))
    check_decoded_size((count + 1) * samples * 8)
    data = as_float(np.vstack([*time.values(), *blocks]))
    titles = [name if labels.names_time(name) else "time" for name in time]
    titles += names if len(names) == count else [""] * count
    columns = [Column(name, labels.split_unit(name)[1], rate_hz=rate_hz) for name in titles]
    return recording_from_columns(form, data, columns)


def _choose(variables: Variables, wanted: str | None) -> list[str]:
    """The path of the samples, or of several vectors that are a channel each."""
    if wanted in variables:
        return [str(wanted)]
    arrays = [p for p, v in variables.items() if v.size > 1 and v.dtype.kind not in "SU"]
    if wanted is not None:
        glob = wanted.strip().casefold()
        arrays = [
            p
            for p in arrays
            if fnmatchcase(p.casefold(), glob) or p.casefold().startswith(f"{glob}.")
        ]
    longest = max((variables[path].size for path in arrays), default=0)
    if longest > _SETTING_SIZE**2:
        arrays = [path for path in arrays if variables[path].size > _SETTING_SIZE]
    arrays = [path for path in arrays if not _is_clock(path, variables)] or arrays
    alike = len({variables[path].size for path in arrays}) == 1
    if len(arrays) == 1 or (wanted and alike and all(variables[p].is_vector for p in arrays)):
        return arrays
    held = listing(f"{path} {variables[path].shape}" for path in arrays or variables) or "nothing"
    if arrays:
        raise InputError(
            "variable_required",
            f"The file holds several arrays: {held}. Choose one with the reading option "
            "variable, or with a glob such as * take vectors of one length as channels.",
        )
    if wanted is not None:
        raise InputError(
            "variable_not_found", f"variable: there is no array {wanted!r}. The file holds {held}."
        )
    raise InputError(
        "empty_file",
        f"The file holds no array of samples, only {held}. Save a plain matrix; MATLAB's tables, "
        "timetables and other objects cannot be read.",
    )


def _leaf(path: str) -> str:
    return path.rpartition(".")[2]


def _key(path: str) -> str:
    return _leaf(path).lower().replace("_", "")


def _is_number(variable: Variable) -> bool:
    return variable.size == 1 and variable.dtype.kind in "iuf"


def _in_reach(variables: Variables, chosen: str) -> list[str]:
    """The paths in the same struct as `chosen`, then those in each struct around it."""
    paths = [path for path in variables if chosen.startswith(path.removesuffix(_leaf(path)))]
    return sorted((path for path in paths if path != chosen), key=lambda path: -path.count("."))


def _beside(
    variables: Variables, chosen: str, keys: Sequence[str], fits: Callable[[Variable], bool]
) -> str | None:
    named = (p for p in _in_reach(variables, chosen) if _key(p) in keys)
    return next((path for path in named if fits(variables[path])), None)


def _may_be_names(variable: Variable) -> bool:
    small = variable.size <= MAX_CHANNELS and variable.dtype.itemsize <= 1024
    return small and variable.dtype.kind == "U"


def _is_clock(path: str, variables: Variables) -> bool:
    name = _leaf(path)
    return variables[path].is_vector and (name == "t" or labels.names_time(name))


def _clock_for(variables: Variables, chosen: str) -> str | None:
    lengths = [length for length in variables[chosen].shape if length > 1]
    clocks = (path for path in _in_reach(variables, chosen) if _is_clock(path, variables))
    return next((p for p in clocks if len(lengths) <= 2 and variables[p].size in lengths), None)
