"""The parts of a methods section that let somebody repeat an analysis."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from sigfactor import __version__
from sigfactor.reports.words import counted, number, series

_NOT_OPTIONS = {"role", "job", "signal", "name", "bytes", "sha256", "read", "options"}


def software(versions: Mapping[str, str]) -> str:
    others = series(f"{name} {it}" for name, it in versions.items() if name != "sigfactor")
    ours = f"sigfactor {versions.get('sigfactor', __version__)}"
    return f"{ours} ({others})" if others else ours


def settings(values: Mapping[str, Any]) -> str:
    """Each value as JSON, by its dotted name."""
    return "; ".join(_settings(values, ""))


def _settings(values: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from _settings(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value, ensure_ascii=False, default=str)}"


def describe_input(index: int, item: Mapping[str, Any]) -> str:
    """`item` is one of a job's `inputs`, as the API shows them."""
    name = item.get("job") or item.get("name") or "unnamed"
    read = item.get("read") or {}
    # The API lists the reading options beside the rest.
    options = item.get("options") or {k: v for k, v in item.items() if k not in _NOT_OPTIONS}
    options = {name: value for name, value in options.items() if value is not None}
    image = read.get("format") == "nifti"
    nouns = {
        "channels": "voxel" if image else "channel",
        "samples": "volume" if image else "sample",
        "events": "event",
    }
    facts: list[Any] = [
        name,
        read.get("format"),
        *(counted(read[key], noun) for key, noun in nouns.items() if key in read),
        not image and read.get("rate_hz") and f"{number(read['rate_hz'], 6)} Hz",
        options and f"read with {settings(options)}",
        item.get("sha256") and f"SHA-256 {item['sha256']}",
    ]
    return f"Input {index} ({item.get('role', 'data')}): {', '.join(filter(None, facts))}."
