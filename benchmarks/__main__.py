import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Table

# Some machines set these to slow kernels for the sake of old BLAS builds. The peer must be at
# its best, and BLAS reads them as it loads.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)


def _print_header(titles: Sequence[str]) -> None:
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def _print_line(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main(names: list[str]) -> None:
    from threadpoolctl import threadpool_info

    from sigfactor.threads import core_count, limit_threads

    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    offered = [name.removeprefix("bench_") for name in modules if name.startswith("bench_")]
    if unknown := {name.partition(":")[0] for name in names} - set(offered):
        sys.exit(f"No benchmark named {', '.join(unknown)}. There are: {', '.join(offered)}.")
    for name, *only in (name.split(":", 1) for name in names or offered):
        module = import_module(f"benchmarks.bench_{name}")
        limit_threads(1)
        print(f"\n## {name}")
        for index, row in enumerate(module.rows(*only)):
            if isinstance(row, Table):
                _print_header(row.header)
                for line in row.lines:
                    _print_line(line)
                continue
            if not index:
                _print_header(("What", "Ours", "Peer", "Figure", "Target", "Met"))
            met = {True: "yes", False: "**no**", None: ""}[row.met]
            _print_line((row.what, row.ours, row.peer, row.figure, row.target, met))
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(
        f"\nOne thread unless a row says otherwise; {core_count()} cores; BLAS kernels {kernels}."
    )


main(sys.argv[1:])
