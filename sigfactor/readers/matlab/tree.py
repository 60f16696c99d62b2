"""A .mat as nested structs, cells and arrays. Large arrays stay in the file until asked for."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from sigfactor.readers import limits
from sigfactor.readers.damage import damaged
from sigfactor.readers.matlab.elements import HEADER_BYTES, check_version_4, elements
from sigfactor.readers.variables import Variable

Struct = dict[str, "Node"]
Node = Struct | list["Node"] | Variable

_LAZY_SIZE = 2**16
_TYPES = {"double": "f8", "single": "f4", "logical": "?"} | {
    name: name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")
}
_OBJECT = Variable.of(np.array("object"))  # listed, but never taken for samples


@contextmanager
def open_tree(path: Path) -> Iterator[Struct]:
    with path.open("rb") as file:
        head = file.read(HEADER_BYTES)
        if b"\0" in head[:4]:  # later versions open with text
            yield _version_4(file, "<" if head[2:4] == b"\0\0" else ">", path.stat().st_size)
            return
        if head[124:126] not in (b"\0\2", b"\2\0"):
            yield _version_5(file, "<" if head[126:] == b"IM" else ">", path.stat().st_size)
            return
        import h5py

        # Given a stream, HDF5 knows no folder in which to look for other files.
        with h5py.File(file, "r") as root:
            yield _Hdf5(root, path.stat().st_size).fields(root, 0)


def _version_4(file: IO[bytes], order: str, file_size: int) -> Struct:
    from scipy.io import loadmat

    limits.check_decoded_size(file_size)
    check_version_4(file, order, file_size)
    return {name: _node(value, 1) for name, value in loadmat(file, squeeze_me=True).items()}


def _version_5(file: IO[bytes], order: str, file_size: int) -> Struct:
    from scipy.io import loadmat, whosmat

    def load(name: str) -> np.ndarray:
        return np.asarray(loadmat(file, variable_names=[name], squeeze_me=True)[name])

    found = list(elements(file, order, file_size))
    limits.check_declared_size(sum(element.size for element in found), file_size)
    file.seek(0)
    header = file.read(HEADER_BYTES)
    file.seek(0)
    tree: Struct = {}
    for element, (name, shape, kind) in zip(found, whosmat(file), strict=True):
        if name.startswith("__"):  # the innards of objects
            continue
        if element.check_opening() and kind in _TYPES and math.prod(shape) > _LAZY_SIZE:
            tree[name] = Variable(_squeezed(shape), np.dtype(_TYPES[kind]), partial(load, name))
        else:
            alone = loadmat(io.BytesIO(header + element.checked()), simplify_cells=True)
            tree[name] = _node(alone[name], 1)
    return tree


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def _node(value: Any, depth: int) -> Node:
    limits.check_nesting(depth)
    if fields := getattr(value, "_fieldnames", None):  # a struct in a cell
        value = {name: getattr(value, name) for name in fields}
    if isinstance(value, dict):
        return {name: _node(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list) or (type(value) is np.ndarray and value.dtype == object):
        items = value if isinstance(value, list) else value.ravel(order="F")
        return [_node(item, depth + 1) for item in items]
    plain = type(value) is np.ndarray or isinstance(value, str | int | float | complex | np.generic)
    return Variable.of(np.asarray(value)) if plain else _OBJECT


class _Hdf5:
    """Version 7.3. Links, and datasets stored elsewhere, are never followed."""

    def __init__(self, root: Any, file_size: int) -> None:
        self._root = root
        self._file_size = file_size
        self._visits = 0
        self._text_size = 0

    def fields(self, group: Any, depth: int) -> Struct:
        import h5py

        names = [name for name in group if not name.startswith("#")]
        if not all(isinstance(group.get(name, getlink=True), h5py.HardLink) for name in names):
            raise damaged("a .mat", "it holds links, which MATLAB never writes")
        return {name: self._node(group[name], depth + 1) for name in names}

    def _node(self, item: Any, depth: int) -> Node:
        limits.check_nesting(depth)
        self._visits += 1
        limits.check_part_count(self._visits, "arrays and cells", limits.MAX_HDF5_CELLS)
        kind = item.attrs.get("MATLAB_class", b"")
        kind = kind.decode() if isinstance(kind, bytes) else str(kind)
        if not hasattr(item, "dtype"):
            return self._struct(item, depth) if kind in ("struct", "") else _OBJECT
        if item.external or item.is_virtual:
            raise damaged("a .mat", "it keeps its arrays in other files, which are never opened")
        if "MATLAB_empty" in item.attrs:
            return Variable.of(np.empty(0))
        if item.dtype == object:
            limits.check_part_count(item.size, "arrays and cells", limits.MAX_HDF5_CELLS)
            return [self._node(self._root[at], depth + 1) for at in item[()].ravel()]
        if kind == "char":
            self._text_size += item.nbytes
            limits.check_declared_size(self._text_size, self._file_size)
            rows = np.atleast_2d(item[()].T).astype("<u2")
            texts = [row.tobytes().decode("utf-16-le", "replace") for row in rows]
            return Variable.of(np.squeeze(texts))
        if kind and kind not in _TYPES:
            return _OBJECT
        dtype = np.dtype(complex) if item.dtype.names else item.dtype
        return Variable(_squeezed(item.shape[::-1]), dtype, partial(self._load, item))

    def _struct(self, group: Any, depth: int) -> Node:
        """An array of structs is stored as one struct of classless cells."""
        fields = self.fields(group, depth)
        columns = [
            cells
            for name, cells in fields.items()
            if isinstance(cells, list) and "MATLAB_class" not in group[name].attrs
        ]
        if not columns or len(columns) < len(fields):
            return fields
        return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]

    def _load(self, dataset: Any) -> np.ndarray:
        limits.check_declared_size(dataset.nbytes, self._file_size)
        values = dataset[()]
        values = values["real"] + 1j * values["imag"] if values.dtype.names else values
        return np.asarray(values).squeeze().T
