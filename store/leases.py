"""A worker's hold on its jobs. Only the holder of the current token can end one."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import redis

from sigfactor.errors import Notice
from store.blobs.keys import job_prefix
from store.queues import QUEUES, Queue
from store.records import JobRecord, record_key
from store.scripts import Scripts


@dataclass(frozen=True, slots=True)
class Holding:
    """A job that one of this worker's children claimed."""

    pid: int
    job_id: str
    token: int
    current: bool  # false once it is cancelled, erased, failed or given to another worker
    running_s: float


@dataclass(frozen=True, slots=True)
class Ending:
    fields: Mapping[str, str]
    failure: Notice | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    accepted: bool  # false if the job was no longer ours
    successor: JobRecord | None  # already claimed for the same child


class Leases:
    def __init__(self, db: redis.Redis, worker: str, lease_s: float) -> None:
        self._db = db
        self._scripts = Scripts(db)
        self._worker = worker
        self._lease_s = lease_s

    # For a child.

    def claim(self, job_id: str) -> JobRecord | None:
        """None if the message is a duplicate, or the job has ended."""
        return _held(self._run("claim", id=job_id, pid=os.getpid()))

    def earlier_jobs(self, job: JobRecord) -> dict[str, JobRecord]:
        """The jobs among its inputs, which cannot be erased while it runs."""
        ids = [item.job for item in job.submission.inputs if item.job]
        with self._db.pipeline(transaction=False) as batch:
            for job_id in ids:
                batch.hgetall(record_key(job_id))
            found = batch.execute()
        return {fields["id"]: JobRecord.model_validate(fields) for fields in found if fields}

    def report_progress(self, job: JobRecord, done: float) -> None:
        self._run("progress", id=job.id, token=job.token, done=f"{done:.3f}")

    def finish(self, job: JobRecord, ending: Ending, *, carry_on: bool) -> Finished:
        answer = self._run(
            "finish",
            id=job.id,
            token=job.token,
            pid=os.getpid(),
            fields=ending.fields,
            failure=asdict(ending.failure) if ending.failure else None,
            carry_on=carry_on,
        )
        return Finished(answer["accepted"], _held(answer))

    # For the keeper.

    def renew(self) -> list[Holding]:
        return [Holding(**holding) for holding in self._run("renew")["holdings"]]

    def retry(self, holding: Holding) -> None:
        self._run("revoke", id=holding.job_id, token=holding.token)

    def hand_back(self, holding: Holding) -> None:
        """Queue the job again without counting the attempt."""
        self._run("revoke", id=holding.job_id, token=holding.token, unspent=True)

    def fail(self, holding: Holding, error: Notice) -> None:
        self._run("revoke", id=holding.job_id, token=holding.token, failure=asdict(error))

    def forget(self, holding: Holding) -> None:
        """For a child that is gone. Another sweeps what it left."""
        self._run("forget", pid=holding.pid, prefix=job_prefix(holding.job_id))

    def send_chore(self, task: str) -> None:
        self._run("chore", task=task)

    def reap(self) -> None:
        self._run("reap", queues=QUEUES)

    def announce(self, queue: Queue, slots: int, alive_s: float) -> None:
        self._run("presence", queue=queue, slots=slots, alive_s=alive_s)

    def _run(self, script: str, /, **args: Any) -> dict[str, Any]:
        return self._scripts.run(script, worker=self._worker, lease_s=self._lease_s, **args)


def _held(answer: Mapping[str, Any]) -> JobRecord | None:
    return JobRecord.model_validate(answer["record"]) if "record" in answer else None
