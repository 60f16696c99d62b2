"""The service as a client meets it: whole jobs, memory and start-up."""

import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.bench_nmf import envelopes, peer_sweep
from benchmarks.harness import Row, best_of, share, speedup, within
from sigfactor.client import Client
from sigfactor.simulate.emg import walking_emg
from tests.support.jobs import QUICK, TINY, TINY_MATRIX
from tests.support.live import COMMAND, Caller, Service, free_port, npy, until

MB = 10**6


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        yield _second_start(service)
        with _plain_service(service) as plain:
            yield _tiny_job(service.operator, plain)
            yield _batch(service.operator, plain)
        yield _whole_sweep(service)
        yield _client_overhead(service)
        yield _help()
        yield _upload_memory(service)
        yield from _fit_memory(service)


def _second_start(service: Service) -> Row:
    service.stop()
    _, seconds = best_of(1, service.start)
    return within("Second start of `serve`, to ready", seconds, 10)


def _tiny_job(api: Caller, plain: Caller) -> Row:
    def trip(api: Caller) -> float:
        started = time.perf_counter()
        assert api.analyze(TINY, QUICK)["result"]["rank"] == 2
        return time.perf_counter() - started

    # In turns, so that both meet the same state of the machine. The first trips warm up.
    trips = [(trip(api), trip(plain)) for _ in range(350)][50:]
    ours, peer = (statistics.median(times) for times in zip(*trips, strict=True))
    what = "Round trip of a tiny job (median of 300), against plain Celery behind FastAPI"
    return share(what, ours, peer, 1.1)


def _batch(api: Caller, plain: Caller) -> Row:
    batch = {"jobs": [{"inputs": [{"signal": api.upload(TINY)}], "spec": QUICK}] * 1000}

    def run(caller: Caller) -> float:
        started = time.perf_counter()
        answer = caller.post("/v1/batches", json=batch, headers={"Prefer": "wait=60"})
        assert answer.json()["counts"]["succeeded"] == 1000
        return time.perf_counter() - started

    runs = [(run(api), run(plain)) for _ in range(3)]
    ours, peer = (statistics.median(times) for times in zip(*runs, strict=True))
    what = "1,000 tiny jobs in one call, on two cores, against a Celery group behind FastAPI"
    return speedup(what, ours, peer, 2, f"{1000 / ours:.0f} jobs a second")


@contextmanager
def _plain_service(service: Service) -> Iterator[Caller]:
    port, module = free_port(), "benchmarks.plain_service"
    environment = os.environ | {
        "PLAIN_FOLDER": str(service.data_dir / "blobs"),
        "PLAIN_REDIS": f"redis+socket://{service.db.get_connection_kwargs()['path']}?virtual_host=1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    commands = [
        f"celery -A {module}:queue worker -c 2 "
        "--without-mingle --without-gossip --without-heartbeat",
        f"uvicorn {module}:api --port {port} --no-access-log",
    ]
    with ExitStack() as stack:
        for command in commands:
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(
                [sys.executable, "-m", *command.split()], env=environment, **quiet
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
        plain = stack.enter_context(Caller(f"http://127.0.0.1:{port}", "none"))

        def answers() -> bool:
            with suppress(httpx.TransportError):
                return plain.get("/openapi.json").is_success
            return False

        until(answers)
        yield plain


def _whole_sweep(service: Service) -> Row:
    recording = walking_emg(seconds=5, seed=11).recording
    spec = {"analysis": "synergies", "max_rank": 8}
    stream = recording.stream()
    table = np.column_stack([stream.times_s(), stream.data.T])
    header = ",".join(["time", *stream.names])
    np.savetxt(file := io.BytesIO(), table, "%.6f", ",", header=header, comments="")

    job, ours = best_of(9, lambda: service.operator.analyze(file.getvalue(), spec))
    # The peer is handed the finished envelopes, so its reading and filtering cost it nothing.
    peer = peer_sweep(envelopes(stream.data, stream.require_rate()), timed=5)
    curve = [point["vaf"] for point in job["result"]["groups"][0]["curve"]]
    note = f"VAF at most {max(*np.subtract(peer.vaf, curve), 0):.0e} lower; peer: {peer.how}"
    what = f"Whole HTTP job, CSV upload to synergies, {len(stream.data)} x 5 s, ranks 1-8"
    return speedup(what, ours, peer.seconds, 30, note)


def _client_overhead(service: Service) -> Row:
    def bare() -> None:
        service.operator.analyze(npy(TINY_MATRIX), QUICK)

    with Client(service.address, service.key) as client:
        calls = (lambda: client.analyze(QUICK, TINY_MATRIX), bare)
        trips = [[best_of(1, call)[1] for call in calls] for _ in range(300)]
    ours, peer = (statistics.median(times) for times in zip(*trips, strict=True))
    return share("A tiny job through the client, against the bare HTTP call", ours, peer, 1.1)


def _help() -> Row:
    _, seconds = best_of(5, lambda: subprocess.check_output([*COMMAND, "--help"]))
    return within("`sigfactor --help`", seconds, 0.5)


def _growth(process: psutil.Process, action: Callable[[], object]) -> float:
    """How far the process's resident memory rises above its level before the action."""
    before = peak = process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(action)
        while not running.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.002)
        running.result()
    return peak - before


def _upload_memory(service: Service) -> Row:
    megabyte, api = np.random.default_rng(0).bytes(MB), service.operator
    growth = _growth(
        service.child("api"),
        lambda: api.delete(f"/v1/signals/{api.upload(megabyte for _ in range(1000))}"),
    )
    what = "Growth of the API during a 1 GB upload"
    return Row(what, f"{growth / MB:.0f} MB", "", "", "50 MB", growth < 50 * MB)


def _fit_memory(service: Service) -> Iterator[Row]:
    rng, api = np.random.default_rng(0), service.operator
    V = rng.random((32, 6), np.float32) ** 3 @ rng.random((6, 1_000_000), np.float32) ** 3
    V += np.float32(0.05) * rng.random(V.shape, np.float32)
    for stored in (np.float32, np.float64):
        signal_id = api.upload(npy(V.astype(stored)))

        def fit(signal_id: str = signal_id) -> None:
            job = api.ended(api.submit(signal_id, {"analysis": "nmf", "max_rank": 8}))
            assert job["status"] == "succeeded"
            assert service.db.hget(f"record:{job['id']}", "queue") == "long"

        service.child("long").children()[0].kill()  # so that the child is idle and unused
        time.sleep(1)
        growth = _growth(service.child("long").children()[0], fit)
        yield Row(
            f"Growth of a worker, ranks 1-8 of 32 x 1,000,000 from a {stored.__name__} file",
            f"{growth / MB:.0f} MB",
            figure=f"{growth / V.nbytes:.1f}x its float32 size",
            target="4x",
            met=growth < 4 * V.nbytes,
        )
