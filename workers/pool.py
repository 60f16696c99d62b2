"""Celery's prefork pool, mended to replace a dead child at once."""

from typing import Any

from celery.concurrency.asynpool import AsynPool
from celery.concurrency.prefork import TaskPool


class PromptPool(AsynPool):  # type: ignore[misc]
    def _event_process_exit(self, hub: Any, proc: Any) -> None:
        # Celery 5.7.0 stops watching the child first. If it cannot be reaped yet, its slot stays
        # empty for up to 5 s, and a reconnection meanwhile ends the worker.
        self.maintain_pool()
        if proc not in self._pool:
            self._untrack_child_process(proc, hub)


class Prefork(TaskPool):  # type: ignore[misc]
    Pool = PromptPool
