import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

# Some machines set these to slow kernels for the sake of old BLAS builds. The peer must be at
# its best, and BLAS reads them as it loads.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)


def main(names: list[str]) -> None:
    from threadpoolctl import threadpool_info

    from sigfactor.threads import core_count, limit_threads

    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    offered = [name.removeprefix("bench_") for name in modules if name.startswith("bench_")]
    if unknown := set(names) - set(offered):
        sys.exit(f"No benchmark named {', '.join(unknown)}. There are: {', '.join(offered)}.")
    for name in names or offered:
        module = import_module(f"benchmarks.bench_{name}")
        limit_threads(1)
        print(f"\n## {name}\n\n| What | Ours | Peer | Figure | Target | Met |\n{'|---' * 6}|")
        for row in module.rows():
            met = {True: "yes", False: "NO", None: ""}[row.met]
            cells = (row.what, row.ours, row.peer, row.figure, row.target, met)
            print(f"| {' | '.join(cells)} |", flush=True)
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(
        f"\nOne thread unless a row says otherwise; {core_count()} cores; BLAS kernels {kernels}."
    )


main(sys.argv[1:])
