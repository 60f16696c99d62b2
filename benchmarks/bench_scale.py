"""The service under load and faults: recovery, scaling, polls, long lists and steady memory."""

import asyncio
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Row, best_of, duration, share, speedup, within
from store.queues import QUEUES
from tests.support.jobs import BRIEF, ENDLESS, NOISE, QUICK, TINY
from tests.support.live import Caller, Service, gone, until

WAIT = {"Prefer": "wait=60"}
SLOW = BRIEF | {"rank": 12, "max_iter": 100_000}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        # Every job is short, so that each takes one core.
        with Service(Path(folder), workers=1, long_job_s=1e12) as service:
            yield from _recovery(service)
            one = _slow_batch_s(service.operator)
        with Service(Path(folder), workers=2, long_job_s=1e12) as service:
            what = f"Four jobs of {one / 4:.1f} s: two slots against one"
            yield speedup(what, _slow_batch_s(service.operator), one, 1.7)
            yield _polls_under_load(service)
            yield from _many_jobs(service)
            yield _long_list(service)


def _recovery(service: Service) -> Iterator[Row]:
    api = service.operator
    signal_id = api.upload(NOISE)

    def rerun_s(job_id: str, victim: psutil.Process) -> float:
        victim.kill()
        return best_of(1, lambda: until(lambda: api.job(job_id)["attempts"] == 2))[1]

    def stop_s(job_id: str) -> float:
        child = service.holder(job_id)
        return best_of(
            1, lambda: api.post(f"/v1/jobs/{job_id}/cancel") and until(lambda: gone(child))
        )[1]

    reruns, stops = [], []
    for _ in range(10):
        reruns.append(rerun_s(job_id := api.submit(signal_id, ENDLESS), service.holder(job_id)))
        stops.append(stop_s(job_id))
    yield within("A killed child's job runs again (worst of 10)", max(reruns), 1)
    yield within("A cancelled job's child is gone (worst of 10)", max(stops), 0.5)
    service.holder(job_id := api.submit(signal_id, ENDLESS))
    yield within("A killed worker's job runs again", rerun_s(job_id, service.child("short")), 20)
    stop_s(job_id)


def _run_batch(api: Caller, signal_id: str, spec: dict, count: int) -> None:
    jobs = [{"inputs": [{"signal": signal_id}], "spec": spec}] * count
    batch = api.post("/v1/batches", json={"jobs": jobs}, headers=WAIT).json()
    while batch["status"] != "ended":
        batch = api.get(f"/v1/batches/{batch['id']}", headers=WAIT).json()
    assert batch["counts"]["succeeded"] == count


def _slow_batch_s(api: Caller) -> float:
    return best_of(1, lambda: _run_batch(api, api.upload(NOISE), SLOW, 4))[1]


def _polls_under_load(service: Service) -> Row:
    api = service.operator
    done = api.analyze(TINY, QUICK)["id"]

    def p99_s() -> float:
        return float(np.percentile([best_of(1, lambda: api.job(done))[1] for _ in range(2000)], 99))

    async def long_poll(job_id: str) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", service.port)
        writer.write(
            f"GET /v1/jobs/{job_id} HTTP/1.1\r\nHost: bench\r\nPrefer: wait=60\r\n"
            f"Authorization: Bearer {service.key}\r\nConnection: close\r\n\r\n".encode()
        )
        assert b'"cancelled"' in await reader.read()
        writer.close()

    async def long_polls(jobs: list[str]) -> None:
        await asyncio.gather(*(long_poll(jobs[n % len(jobs)]) for n in range(500)))

    idle, signal_id = p99_s(), api.upload(NOISE)
    jobs = [api.submit(signal_id, ENDLESS, labels={"a": "b"}) for _ in range(service.workers)]
    with ThreadPoolExecutor(1) as pool:
        polling = pool.submit(asyncio.run, long_polls(jobs))
        time.sleep(2)
        busy = p99_s()
        for job_id in jobs:
            api.post(f"/v1/jobs/{job_id}/cancel")
        polling.result()
    what = "A poll at p99 while every core computes and 500 clients long-poll, against idle"
    return share(what, busy, idle, 10)


def _many_jobs(service: Service) -> Iterator[Row]:
    api, redis = service.operator, service.child("redis")
    signal_id = api.upload(TINY)

    def run(thousands: int) -> None:
        for _ in range(thousands):
            _run_batch(api, signal_id, QUICK, 900)
            for _ in range(100):
                api.ended(api.submit(signal_id, QUICK))

    def redis_cpu_s() -> float:
        return sum(redis.cpu_times()[:2])

    processes = {"the API": service.child("api"), "the supervisor": redis.parent()}
    for queue in QUEUES:
        processes[f"the {queue} worker"] = worker = service.child(queue)
        processes |= {f"{queue} child {n}": child for n, child in enumerate(worker.children(), 1)}

    def resident() -> list[int]:
        return [process.memory_info().rss for process in processes.values()]

    run(3)  # until the allocators have settled
    sizes, stored = [resident()], service.db.info("memory")["used_memory"]
    for _ in range(20):
        run(1)
        sizes.append(resident())
    steps = dict(zip(processes, np.diff(sizes, axis=0).T, strict=True))
    name = max(steps, key=lambda name: steps[name].sum())
    growth = steps[name].sum()
    # A leak is spread evenly. Python's table of interned strings moves once, in one step.
    yield Row(
        "Largest growth of any process but Redis over 20,000 jobs",
        f"{growth / 1e6:.1f} MB",
        figure=f"in {name}; {steps[name].max() / 1e6:.1f} MB of it within 1,000 jobs",
        target="none",
        met=bool(growth < 2e6),
    )
    per_job = (service.db.info("memory")["used_memory"] - stored) / 20_000
    yield Row("Redis memory per stored tiny job", f"{per_job / 1000:.1f} kB")

    started = redis_cpu_s()
    for _ in range(1000):
        api.ended(api.submit(signal_id, QUICK))
    singly, started = redis_cpu_s() - started, redis_cpu_s()
    _run_batch(api, signal_id, QUICK, 1000)
    batched = redis_cpu_s() - started
    yield Row("Redis CPU per job, submitted and polled singly", duration(singly / 1000))
    yield Row("Redis CPU per job, in a batch", duration(batched / 1000))


# Index entries for jobs that the filter below passes over. It never reads their records.
_FILL = """
for n = ARGV[1], ARGV[2] do
  local position = string.format('%017d:job_%032x', 1.7e15 + n * 1e6, n)
  for _, facet in ipairs({'jobs', 'status:succeeded', 'analysis:nmf', 'label:' .. n % 5000}) do
    redis.call('ZADD', 'index:lists:' .. facet, 0, position)
  end
end
"""


def _long_list(service: Service) -> Row:
    api = service.tenant("lists")
    signal_id = api.upload(TINY)
    for n in range(100):
        # Spread among the million, so that the filter has to leap over them.
        time_s = np.datetime64(1_700_000_000 + n * 10_000, "s")
        labels = {"point": f"A{n % 2}"}
        api.ended(api.submit(signal_id, QUICK, labels=labels, measured_at=f"{time_s}Z"))

    def list_s() -> float:
        query = "/v1/jobs?label=point:A1&status=succeeded&analysis=nmf"
        answer, seconds = best_of(50, lambda: api.get(query))
        assert len(answer.json()["items"]) == 50
        return seconds

    few = list_s()
    for first in range(0, 1_000_000, 10_000):
        service.db.eval(_FILL, 0, first, first + 9_999)
    many = list_s()
    what = "A filtered list of 50 with a million jobs in the indexes, against 100"
    return share(what, many, few, 1.1)
