"""A result as one row of a table."""

from collections.abc import Iterator, Mapping
from typing import Any

Figure = str | float | bool | None

_NAMING_FIELDS = ("name", "condition")
_MOST_PARTS = 4  # sides, conditions or sensors; a longer list is a table of its own
_MOST_FIGURES = 80


def key_figures(result: Mapping[str, Any]) -> dict[str, Figure]:
    """Its single values, by dotted path. A short list of named parts counts as their names."""
    findings = {name: value for name, value in result.items() if name != "device"}
    return dict(list(_walk(findings, ""))[:_MOST_FIGURES])


def _walk(value: Any, path: str) -> Iterator[tuple[str, Figure]]:
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from _walk(part, f"{path}.{name}" if path else name)
    elif not isinstance(value, list):
        yield path, value
    elif 0 < len(value) <= _MOST_PARTS and isinstance(value[0], Mapping) and "." not in path:
        for field in _NAMING_FIELDS:
            for part in value:
                if field in part and path != "channels":
                    rest = {name: item for name, item in part.items() if name != field}
                    yield from _walk(rest, f"{path}.{part[field]}")
