"""The keeper: renews leases, polices the children and reaps lost jobs.

It is a thread in the worker's main process, since Celery's timers stand still while it reconnects.
"""

import os
import threading
import time
from contextlib import suppress

import psutil
import redis
import structlog

from sigfactor.errors import Notice
from store.cleanup import Scrubber, take_turn
from store.leases import Holding
from store.queues import EXPIRE, SWEEP, Queue
from store.retention import periods_s
from store.settings import MIB
from workers.context import Context

ROUND_S = 0.2
CHORES_EVERY_S = 1.0
PRESENT_FOR_S = 5.0
OUTAGE_AFTER_S = 2.0
LONGEST_SWEEP_S = 600

log = structlog.get_logger()


class Keeper:
    def __init__(self, context: Context, queue: Queue, slots: int) -> None:
        self.consuming = False  # the worker counts as present only while it takes messages
        self._context = context
        self._leases = context.leases
        self._queue = queue
        self._slots = slots
        self._scrubber = Scrubber(context.db, context.settings.scrub_every_s)
        self._stopping = threading.Event()
        self._round = threading.Lock()
        self._last_contact = self._next_chores = self._next_reap = float("-inf")

    def start(self) -> None:
        # Fork only between rounds, when this thread holds no lock for the child to inherit.
        os.register_at_fork(
            before=self._round.acquire,
            after_in_parent=self._round.release,
            after_in_child=self._round.release,
        )
        threading.Thread(target=self._run, name="keeper", daemon=True).start()

    def stop(self) -> None:
        """Hand the running jobs back, at no cost to their attempts."""
        self._stopping.set()
        with self._round:
            children = psutil.Process().children()
            for child in children:  # idle ones too, so that none claims behind our back
                with suppress(psutil.Error):
                    child.kill()
            with suppress(redis.RedisError):
                self._leases.announce(self._queue, self._slots, alive_s=0)
                for holding in self._leases.renew():
                    self._leases.hand_back(holding)
                    self._leases.forget(holding)

    def _run(self) -> None:
        try:
            while not self._stopping.wait(ROUND_S):
                with self._round, suppress(redis.RedisError):
                    if not self._stopping.is_set():
                        self._take_round()
        except BaseException:
            log.exception("the keeper failed")
            os._exit(1)  # a worker without its keeper would hold jobs that nobody polices

    def _take_round(self) -> None:
        for holding in self._leases.renew():
            with suppress(psutil.Error):
                self._police(holding)
        now = time.monotonic()
        if now - self._last_contact > OUTAGE_AFTER_S:
            # Leases ran down while Redis was away. Let their holders renew before any is reaped.
            self._next_reap = now + self._context.settings.lease_s / 3
        self._last_contact = now
        if now >= self._next_chores and self.consuming:
            self._next_chores = now + CHORES_EVERY_S
            self._do_chores(reap=now >= self._next_reap)

    def _do_chores(self, *, reap: bool) -> None:
        self._leases.announce(self._queue, self._slots, PRESENT_FOR_S)
        if reap:
            self._leases.reap()
        self._scrubber.step()
        if self._queue == "short":
            self._send_chores()

    def _send_chores(self) -> None:
        """A child does these, as only children may touch the blob store."""
        settings, db = self._context.settings, self._context.db
        if take_turn(db, "sweep", LONGEST_SWEEP_S):
            self._leases.send_chore(SWEEP)
        if periods_s(settings) and take_turn(db, "expire", settings.sweep_every_s):
            self._leases.send_chore(EXPIRE)

    def _police(self, holding: Holding) -> None:
        """Revoke first and kill a round later, so that only a child with no job is ever killed."""
        child = _live_child(holding.pid)
        if not holding.current:
            if child:
                child.kill()
            else:
                self._leases.forget(holding)
        elif not child:
            log.warning("a child died", job=holding.job_id)
            self._leases.retry(holding)
        elif error := self._broken_limit(holding, child):
            log.warning("a job broke a limit", job=holding.job_id, code=error.code)
            self._leases.fail(holding, error)

    def _broken_limit(self, holding: Holding, child: psutil.Process) -> Notice | None:
        settings = self._context.settings
        if holding.running_s > settings.job_time_limit_s:
            return Notice(
                "time_limit",
                f"The job ran past the limit of {settings.job_time_limit_s:g} s. Ask for less "
                "work, or have the operator raise SIGFACTOR_JOB_TIME_LIMIT_S.",
            )
        if child.memory_info().rss > settings.job_memory_limit_bytes:
            return Notice(
                "memory_limit",
                f"The job passed the limit of {settings.job_memory_limit_bytes // MIB} MiB. Choose "
                "fewer channels or a shorter stretch, or have the operator raise "
                "SIGFACTOR_JOB_MEMORY_LIMIT_BYTES.",
            )
        return None


def _live_child(pid: int) -> psutil.Process | None:
    with suppress(psutil.Error):
        child = psutil.Process(pid)
        if child.ppid() == os.getpid() and child.status() != psutil.STATUS_ZOMBIE:
            return child
    return None
