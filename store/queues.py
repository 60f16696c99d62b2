"""The queues, and the tasks that their messages name. Only the scripts send messages."""

from typing import Literal, get_args

Queue = Literal["short", "long"]
QUEUES: tuple[Queue, ...] = get_args(Queue)

RUN_JOB = "sigfactor.run_job"
SWEEP = "sigfactor.sweep"
EXPIRE = "sigfactor.expire"
