"""Channel names: making them unique, and finding the channels that a caller means."""

import re
from collections.abc import Sequence
from fnmatch import translate

from sigfactor.errors import InputError, listing
from sigfactor.readers.table.labels import split_unit

# Vicon writes `Delt_ant.EMG1`, Delsys `Mini sensor 10: EMG 10`.
_JOINT = re.compile(r"[.:]")


def unique_names(names: Sequence[str]) -> list[str]:
    """Call a nameless channel `ch` and its position, and number repeats: `Fx`, `Fx_2`."""
    given = [name or f"ch{position}" for position, name in enumerate(names)]
    taken = set(given)
    last_suffix: dict[str, int] = {}
    unique = []
    for name in given:
        chosen = name
        if name in last_suffix:
            while chosen in taken:
                last_suffix[name] += 1
                chosen = f"{name}_{last_suffix[name]}"
            taken.add(chosen)
        last_suffix.setdefault(name, 1)
        unique.append(chosen)
    return unique


class NameIndex:
    """Finds channels by position, name, part of a compound name or glob, in that order."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: position for position, name in enumerate(names)}
        self._wholes: dict[str, list[int]] = {}
        self._parts: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self._wholes.setdefault(_fold(name), []).append(position)
            for part in _parts_of(name):
                self._parts.setdefault(part, []).append(position)

    def find(self, wanted: str | int, option: str) -> list[int]:
        found = self.lookup(wanted)
        if not found:
            raise InputError(
                "channel_not_found",
                f"{option}: {wanted!r} matches no channel. The {len(self._names)} channels, "
                f"whose positions count from 0, are: {listing(self._names, most=80)}.",
            )
        return found

    def lookup(self, wanted: str | int) -> list[int]:
        if isinstance(wanted, int):
            return [wanted] if wanted < len(self._names) else []
        if wanted in self._exact:
            return [self._exact[wanted]]
        key = _fold(wanted)
        if literal := self._wholes.get(key) or self._parts.get(key):
            return literal
        glob = re.compile(translate(key))
        # Parts count only where no whole name fits, or `R*` would take `L.RF` along with `R.RF`.
        for index in (self._wholes, self._parts):
            if found := {i for text, at in index.items() if glob.match(text) for i in at}:
                return sorted(found)
        return []


def _fold(name: str) -> str:
    return " ".join(name.casefold().split())


def _parts_of(name: str) -> set[str]:
    """What stands on either side of each joint, and the name without its unit."""
    name = split_unit(name)[0]
    joints = [joint.start() for joint in _JOINT.finditer(name)][:8]
    parts = (part for at in joints for part in (name[:at], name[at + 1 :]))
    return {_fold(name), *map(_fold, parts)} - {""}
