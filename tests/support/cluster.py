"""Machines that share nothing but a Redis, with a password and TLS, and an S3 server."""

import json
import subprocess
from contextlib import ExitStack, suppress
from itertools import count

import httpx
import redis
import trustme

from service.cli.local_redis import redis_command
from store.connection import connect
from store.settings import Settings
from tests.support.live import COMMAND, Caller, clean_environment, free_port, until
from tests.support.programs import s3_server

KEY = "the-clusters-operator-key"
BUCKET = "recordings"


class Cluster(ExitStack):
    def __init__(self, folder, **settings):
        super().__init__()
        self.folder = folder
        self.settings = settings
        self._numbers = count()

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.settings |= {"redis_url": self._start_redis(), "blob_url": f"s3://{BUCKET}/site"}
            self.aws = self._start_s3()
            self.db = connect(Settings(redis_url=self.settings["redis_url"]))
            on_failure.pop_all()
        return self

    def api(self):
        port = free_port()
        self.machine("api", "--port", port)
        caller = self.enter_context(Caller(f"http://127.0.0.1:{port}", KEY))

        def answers():
            with suppress(httpx.TransportError):
                return caller.get("/healthz").is_success

        until(answers)
        return caller

    def machine(self, *arguments):
        """A `sigfactor` command with a data folder of its own."""
        data_dir = self.folder / f"machine-{next(self._numbers)}"
        settings = {"data_dir": data_dir, "api_key": KEY, "min_free_disk_bytes": 0, **self.settings}
        return self._spawn(*COMMAND, *arguments, env=clean_environment(**settings) | self.aws)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def _spawn(self, *command, log="log", patient=True, **options):
        with (self.folder / log).open("a") as file:
            process = subprocess.Popen([*map(str, command)], stdout=file, stderr=file, **options)
        self.enter_context(process)
        self.callback(process.terminate if patient else process.kill)
        return process

    def _start_redis(self):
        folder, port, authority = self.folder / "redis", free_port(), trustme.CA()
        folder.mkdir()
        authority.cert_pem.write_to_path(trusted := folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            own := folder / "server.pem"
        )
        self._spawn(
            *redis_command(folder, ""),
            *("--bind", "127.0.0.1", "--tls-port", port, "--tls-auth-clients", "no"),
            *("--tls-cert-file", own, "--tls-key-file", own, "--requirepass", "p@ss-4711"),
        )
        url = f"rediss://:p%40ss-4711@127.0.0.1:{port}/2?ssl_ca_certs={trusted}"

        def answers():
            with suppress(redis.ConnectionError), redis.Redis.from_url(url) as db:
                return db.ping()

        until(answers)
        return url

    def _start_s3(self):
        folder = self.folder / "s3"
        folder.mkdir()
        credentials = {"accessKey": "tester", "secretKey": "testers-secret"}
        identity = {
            "name": "tester",
            "credentials": [credentials],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        roles = ("master", "volume", "filer", "s3")
        ports = {f"{role}.port{kind}": free_port() for role in roles for kind in ("", ".grpc")}
        self._spawn(
            *(s3_server(), f"-logdir={folder}", "server", "-s3", f"-dir={folder}"),
            *(
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-master.telemetry=false",
                "-master.peers=none",
            ),
            *(f"-s3.config={folder / 's3.json'}", "-s3.port.iceberg=0"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=20", "-volume.minFreeSpace=0"),
            *(f"-{role}.localSocket={folder / role}.sock" for role in ("filer", "s3")),
            *(f"-{name}={port}" for name, port in ports.items()),
            log="s3.log",
            patient=False,
            cwd=folder,
        )

        def ready():
            with suppress(httpx.TransportError), httpx.Client(trust_env=False) as http:
                filer = f"http://127.0.0.1:{ports['filer.port']}"
                http.get(f"http://127.0.0.1:{ports['s3.port']}/status")
                return http.post(f"{filer}/buckets/{BUCKET}/ready", files={"file": b"1"}).is_success

        until(ready, every_s=0.2)
        # With keys given, the client never asks a cloud's metadata service for any.
        return {
            "AWS_ENDPOINT": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": credentials["accessKey"],
            "AWS_SECRET_ACCESS_KEY": credentials["secretKey"],
        }
