"""Puts a worker together: Celery's pool, the loaded kernels and the keeper."""

import gc
import logging
import os
import signal
import warnings
from importlib import import_module
from typing import Any

from celery import bootsteps, signals

from sigfactor.runner import load_all
from sigfactor.threads import limit_threads
from sigfactor.versions import versions
from store.logs import configure_logs
from store.queues import Queue
from workers.broker import celery_app
from workers.context import context, name_worker
from workers.keeper import Keeper

_CHILD_NICENESS = 10  # the API and Redis answer promptly while every core computes


def run_worker(queue: Queue, slots: int, threads: int) -> None:
    """The supervisor has checked the store. This process forks, so it never touches the blobs."""
    configure_logs(f"{queue} worker")
    name_worker()
    versions()
    if queue == "short":
        import_module("sigfactor.reports.sheet")  # Matplotlib, for a quick first report
    load_all(backwards=queue == "long")  # before the fork, so that a new child starts warm

    app = celery_app(context().settings)
    _attach_keeper(app, Keeper(context(), queue, slots))
    _attach_child_setup(threads)
    _quieten_celery()
    gc.freeze()  # or each child's first collection would copy the whole heap
    app.Worker(
        queues=[queue],
        concurrency=slots,
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    ).start()


def _attach_keeper(app: Any, keeper: Keeper) -> None:
    class Keeping(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.components:Pool",)

        def start(self, worker: Any) -> None:
            keeper.start()

        def stop(self, worker: Any) -> None:
            keeper.stop()
            os._exit(worker.exitcode or 0)  # Celery would spend a second on a pool that is gone

        terminate = stop

    class Consuming(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)

        def start(self, consumer: Any) -> None:
            keeper.consuming = True

        def stop(self, consumer: Any) -> None:
            keeper.consuming = False

    app.steps["worker"].add(Keeping)
    app.steps["consumer"].add(Consuming)


def _attach_child_setup(threads: int) -> None:
    def set_up_child(**_: Any) -> None:
        # A stop sent to the whole process group is meant for the main process.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.nice(_CHILD_NICENESS)
        limit_threads(threads)

    signals.worker_process_init.connect(set_up_child, weak=False)


def _quieten_celery() -> None:
    # With a receiver for this signal, Celery leaves logging as we set it.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Celery logs every killed child as an error. The keeper logs those that it did not intend.
    for name in ("celery.worker.request", "multiprocessing"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # A library's warning may quote the file that it was reading.
    warnings.simplefilter("ignore")
