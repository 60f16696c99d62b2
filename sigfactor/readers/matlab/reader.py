"""MATLAB's .mat: one array of samples, at any depth of structs and cells."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sigfactor.readers.archive import Archive, with_suffix
from sigfactor.readers.damage import reading
from sigfactor.readers.matlab import eeglab
from sigfactor.readers.matlab.tree import Node, open_tree
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.variables import Variable, recording_from_variables
from sigfactor.recording import Recording


def read(
    path: Path, options: ReadOptions, archive: Archive | None = None, main: str = ""
) -> Recording:
    """`main` is the file's name in the `archive` that it came from, if it did."""

    def find_samples(named: str) -> Path | None:
        name = archive and archive.beside(main, named, with_suffix(main, ".fdt"))
        return archive.unpack(name) if archive and name else None

    with reading("a .mat"), open_tree(path) as tree:
        if not options.variable and (dataset := eeglab.dataset_in(tree)):
            return eeglab.read(dataset, find_samples, options)
        return recording_from_variables("mat", dict(_flattened(tree, "")), options)


def _flattened(node: Node, path: str) -> Iterator[tuple[str, Variable]]:
    """Each array under its dotted path. Cells and arrays of structs count from 0."""
    if isinstance(node, Variable):
        yield path, node
    elif isinstance(node, list) and (texts := _texts(node)):
        yield path, Variable.of(np.array(texts))
    else:
        for key, item in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _flattened(item, f"{path}.{key}" if path else str(key))


def _texts(cells: list[Node]) -> list[str]:
    texts = [c for c in cells if isinstance(c, Variable) and c.dtype.kind == "U" and c.size == 1]
    return [str(text.load().item())[:256] for text in texts] if len(texts) == len(cells) else []
