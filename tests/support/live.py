"""A real service to test against: `sigfactor serve`, with its Redis, workers and API."""

import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import httpx
import numpy as np
import psutil

from store.blobs.folder import FolderBlobs
from store.blobs.keys import signal_key
from store.connection import OUTAGE, connect
from store.scripts import Scripts
from store.settings import Settings

COMMAND = [sys.executable, "-P", "-m", "service.cli"]
UNFINISHED = ("queued", "running")


def until(condition, within_s=60, every_s=0.02):
    """The condition's first true value."""
    deadline = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(every_s)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def clean_environment(**settings):
    """Ours, with no settings but these. The cache stays, to spare a compilation."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SIGFACTOR_") or name == "SIGFACTOR_CACHE_DIR"
    }
    return kept | {f"SIGFACTOR_{name.upper()}": str(value) for name, value in settings.items()}


class Caller(httpx.Client):
    """One tenant's view of the API."""

    def __init__(self, address, key):
        self.key = key
        headers = {"Authorization": f"Bearer {key}"}
        super().__init__(
            base_url=address, headers=headers, timeout=90, trust_env=False, verify=False
        )

    def upload(self, content, name=None):
        answer = self.post("/v1/signals", content=content, params={"name": name} if name else None)
        assert answer.status_code == 201, answer.text
        return answer.json()["id"]

    def submit(self, signal_id, spec, **fields):
        answer = self.post(
            "/v1/jobs", json={"inputs": [{"signal": signal_id}], "spec": spec, **fields}
        )
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    def job(self, job_id):
        answer = self.get(f"/v1/jobs/{job_id}")
        assert answer.status_code == 200, answer.text
        return answer.json()

    def ended(self, job_id):
        def poll():
            with suppress(httpx.TransportError):
                answer = self.get(f"/v1/jobs/{job_id}", headers={"Prefer": "wait=30"})
                if answer.status_code != 503:
                    assert answer.status_code == 200, answer.text
                    return answer.json()["status"] not in UNFINISHED and answer.json()
            return None

        return until(poll, 120)

    def running(self, job_id):
        return until(lambda: (job := self.job(job_id))["status"] == "running" and job)

    def analyze(self, source, spec, files=(), **fields):
        """The ended job, for a file's path or content."""
        file = (source.name, source.read_bytes()) if isinstance(source, Path) else ("data", source)
        answer = self.post(
            "/v1/analyze",
            files=[("data", file), *files],
            data={"spec": json.dumps(spec), **fields},
            headers={"Prefer": "wait=60"},
        )
        assert answer.status_code == 202, answer.text
        job = answer.json()
        return self.ended(job["id"]) if job["status"] in UNFINISHED else job

    def arrays(self, job):
        return np.load(io.BytesIO(self.get(f"/v1/jobs/{job['id']}/artifacts/factors.npz").content))


@dataclass
class Held:
    """A running job whose child waits for its input."""

    id: str
    child: psutil.Process
    pipe: BinaryIO
    content: bytes

    def release(self):
        if not self.pipe.closed:
            with suppress(BrokenPipeError), self.pipe:
                self.pipe.write(self.content)


class Service:
    def __init__(self, folder, *, command=COMMAND, workers=2, **settings):
        self.data_dir = folder / "data"
        self.log_file = folder / "service.log"
        self.port = free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.command = command
        self.workers = workers
        self.environment = clean_environment(**{"min_free_disk_bytes": "16MiB"} | settings)
        self.db = connect(Settings(data_dir=self.data_dir, redis_url=settings.get("redis_url")))
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        options = ["--data-dir", self.data_dir, "--port", self.port, "--workers", self.workers]
        welcomes = self.log.count("is ready at")
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", *map(str, options)],
                stdout=log,
                stderr=log,
                env=self.environment,
                cwd=self.log_file.parent,
            )
        until(
            lambda: self.log.count("is ready at") > welcomes or self.process.poll() is not None, 280
        )
        assert self.process.poll() is None, self.log
        self.key = self.environment.get("SIGFACTOR_API_KEY") or (
            (self.data_dir / "api-key").read_text().strip()
        )
        self.operator = Caller(self.address, self.key)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(60)

    def cut_power(self):
        """Kill everything at once, so that nothing can tidy up."""
        supervisor = psutil.Process(self.process.pid)
        supervisor.suspend()
        processes = self.processes()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.stop(signal.SIGKILL)
        until(lambda: all(map(gone, processes)))

    def begin_upload(self, key, length):
        """A connection on which the head of the request has been sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        connection.sendall(
            f"POST /v1/signals HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {key}\r\n"
            f"Content-Length: {length}\r\n\r\n".encode()
        )
        return connection

    def operations(self):
        paths = self.operator.get("/openapi.json").json()["paths"]
        return [
            (method, path) for path in paths if path.startswith("/v1") for method in paths[path]
        ]

    def await_ready(self):
        def ready():
            with suppress(httpx.TransportError):
                return self.operator.get("/readyz").is_success

        until(ready, 120)

    def cli(self, *arguments):
        command = [*self.command, *arguments, "--data-dir", str(self.data_dir)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def tenant(self, name):
        made = self.cli("keys", "create", name)
        assert made.returncode == 0, made.stderr
        return Caller(self.address, made.stdout.splitlines()[-1])

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def blobs(self):
        return sorted(path.name for path in (self.data_dir / "blobs").glob("*/*"))

    def uploads(self):
        """Unlike artifacts, which a cancelled job may still write, these come only on request."""
        return {name for name in self.blobs() if name.startswith("sig_")}

    def erase_tenant(self, tenant):
        """With its jobs, ended or not, and whatever its quotas or its key allow."""

        def erase():
            with suppress(*OUTAGE):
                indexes = (f"index:{tenant}:{kind}" for kind in ("jobs", "signals"))
                ids = [at.partition(":")[2] for key in indexes for at in self.db.zrange(key, 0, -1)]
                return Scripts(self.db).run("erase", tenant=tenant, ids=ids)

        keys = [key for entry in until(erase)["erased"] for key in entry["blobs"].split()]
        FolderBlobs(self.data_dir / "blobs").delete(keys)

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, role):
        """The supervisor's child: `redis`, `api`, or the main process of `short` or `long`."""

        def find():
            for child in psutil.Process(self.process.pid).children():
                with suppress(psutil.Error):
                    if role in child.cmdline() or child.name() == f"{role}-server":
                        return child
            return None

        return until(find)

    def holder(self, job_id):
        """The worker's child that runs the job, once one does."""

        def find():
            token = self.db.hget(f"record:{job_id}", "token")
            for key in self.db.scan_iter("held:*", count=1000):
                for pid, held in self.db.hgetall(key).items():
                    if held == f"{job_id} {token}":
                        with suppress(psutil.Error):
                            return psutil.Process(int(pid))
            return None

        return until(find, every_s=0.005)

    def hold(self, signal_id, submit):
        """Keep the job whose id `submit` returns from ending, however slow the caller is.

        Its first attempt finds a pipe in the upload's place.
        """
        path = self.data_dir / "blobs" / signal_key(signal_id)
        aside = path.rename(self.data_dir / signal_id)
        os.mkfifo(path)
        job_id = submit()

        def meet_reader():
            with suppress(OSError):
                return os.open(path, os.O_WRONLY | os.O_NONBLOCK)

        os.set_blocking(pipe := until(meet_reader, every_s=0.005), True)
        aside.rename(path)
        return Held(job_id, self.holder(job_id), os.fdopen(pipe, "wb"), path.read_bytes())


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True
