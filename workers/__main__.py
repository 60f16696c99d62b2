import os
import sys
from typing import cast

from sigfactor.threads import core_count
from store.queues import Queue

# Libraries size their thread pools from these as they load, which may be in the middle of a job.
# Arrow reads the first, and typst the last.
_POOL_SIZES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")

if __name__ == "__main__":
    queue, slots = cast(Queue, sys.argv[1]), int(sys.argv[2])
    threads = 1 if queue == "short" else core_count()
    os.environ.update(dict.fromkeys(_POOL_SIZES, str(threads)))

    from workers.app import run_worker

    run_worker(queue, slots, threads)
