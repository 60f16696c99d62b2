"""Real analyses through HTTP while parts of the service are killed at random: `make chaos`."""

import argparse
import json
import os
import random
import signal
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import psutil
import redis

from sigfactor.simulate.emg import walking_emg
from store import cleanup
from store.blobs.folder import FolderBlobs
from store.blobs.keys import SHARDS
from tests.support.jobs import BRIEF, ENDLESS, NOISE, QUICK, TINY
from tests.support.live import Service, npy, until

FAULTS = ("child", "worker", "api", "redis", "freeze", "drop", "everything")
CLIENTS = 4
BATCH = 10


class Chaos:
    def __init__(self, service, seed, lease_s):
        self.service = service
        self.random = random.Random(seed)
        self.lease_s = lease_s
        self.api = service.operator
        self.faults = Counter()
        self.accepted = {}  # a job's id, and the index of its kind
        emg = npy(walking_emg(seconds=3).recording.stream().data)
        self.kinds = [
            (TINY, QUICK, {}),
            (TINY, {"analysis": "inspect"}, {}),
            (TINY[:150], QUICK, {}),  # fails, once
            (NOISE, BRIEF | {"max_iter": 500}, {}),
            (NOISE, ENDLESS | {"max_iter": 2, "min_rank": 12}, {}),  # on the long queue
            (emg, {"analysis": "synergies"}, {"rate_hz": 1000}),
        ]
        calm = [self.api.analyze(content, spec, **options) for content, spec, options in self.kinds]
        self.expected = [_verdict(job) for job in calm]
        self.inputs = [job["inputs"] for job in calm]
        self.accepted |= {job["id"]: kind for kind, job in enumerate(calm)}

    def run(self, jobs):
        """Goes on until that many jobs are accepted and every kind of fault has struck."""

        def more():
            return len(self.accepted) < jobs or len(self.faults) < len(FAULTS)

        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [
                pool.submit(self._submit_while, more, self.random.random()) for _ in range(CLIENTS)
            ]
            deck = []
            while more() and not any(client.done() for client in clients):
                deck = deck or self.random.sample([*FAULTS, "child", "drop"], len(FAULTS) + 2)
                time.sleep(self.random.uniform(0.2, 1))
                with suppress(psutil.Error, redis.RedisError, IndexError):
                    getattr(self, f"_{deck[-1]}")()
                    self.faults[deck.pop()] += 1
                    self.service.await_ready()
            for client in clients:
                client.result()

    def check(self):
        """Returns how many jobs took each number of attempts."""
        ended = {job_id: self.api.ended(job_id) for job_id in self.accepted}
        wrong = [
            job
            for job in ended.values()
            if _verdict(job) != self.expected[self.accepted[job["id"]]]
        ]
        assert not wrong, wrong[0]
        counts = self.service.db.hgetall("counts")
        endings = sum(int(count) for name, count in counts.items() if name.startswith("ended "))
        assert endings == len(ended), "a job ended twice, or a retried request made another"
        self._check_blobs(ended.values())
        self._check_slots()
        return Counter(job["attempts"] for job in ended.values())

    def _check_blobs(self, jobs):
        # The sweep that workers run over an hour, at once and with no grace for uploads.
        blobs = FolderBlobs(self.service.data_dir / "blobs")
        for shard in SHARDS:
            cleanup.sweep(self.service.db, blobs, f"{shard}/", grace_s=0)
        named = list({job["inputs"][0]["signal"] for job in jobs})
        named += [job["id"] for job in jobs for _ in job["artifacts"]]
        assert Counter(name.partition(".")[0] for name in self.service.blobs()) == Counter(named)

    def _check_slots(self):
        held = []
        for spec in [QUICK] * self.service.workers + [ENDLESS]:
            signal_id = self.api.upload(NOISE)
            held.append(self.service.hold(signal_id, partial(self.api.submit, signal_id, spec)))
        assert len({job.child.pid for job in held}) == self.service.workers + 1

    def _submit_while(self, more, seed):
        rng = random.Random(seed)
        while more():
            kinds = rng.choices(range(len(self.kinds)), [8, 4, 2, 3, 1, 1], k=BATCH)
            content, spec, options = self.kinds[kinds[0]]
            if rng.random() < 0.8:
                form = {"files": {"data": content}, "data": {"spec": json.dumps(spec), **options}}
                self.accepted[self._insist("/v1/analyze", rng, **form)["id"]] = kinds[0]
            else:
                jobs = [
                    {"inputs": self.inputs[kind], "spec": self.kinds[kind][1]} for kind in kinds
                ]
                batch = self._insist("/v1/batches", rng, json={"jobs": jobs})
                self.accepted |= dict(zip(batch["jobs"], kinds, strict=True))
            time.sleep(0.1)

    def _insist(self, path, rng, **request):
        """As a careful client does: the same key, until the answer is clear."""
        headers = {"Idempotency-Key": str(rng.random()), "Prefer": "wait=1"}

        def attempt():
            with suppress(httpx.TransportError):
                answer = self.api.post(path, headers=headers, **request)
                assert answer.status_code in (202, 503), answer.text
                return answer.status_code == 202 and answer.json()

        return until(attempt, 300, every_s=0.2)

    def _some_worker(self):
        return self.service.child(self.random.choice(["short", "short", "long"]))

    def _child(self):
        self.random.choice(self._some_worker().children()).kill()

    def _worker(self):
        self._some_worker().kill()

    def _api(self):
        self.service.child("api").kill()

    def _redis(self):
        self.service.child("redis").kill()

    def _freeze(self):
        worker = self._some_worker()
        os.killpg(worker.pid, signal.SIGSTOP)
        time.sleep(self.lease_s + 2)
        os.killpg(worker.pid, signal.SIGCONT)

    def _drop(self):
        until(lambda: self.service.db.delete("short", "long"), every_s=0.002)

    def _everything(self):
        self.service.cut_power()
        self.service.start()


def _verdict(job):
    return job["status"], job["result"], job["error"]


def survive(folder, *, jobs, seed, lease_s):
    with Service(folder, lease_s=lease_s) as service:
        chaos = Chaos(service, seed, lease_s)
        chaos.run(jobs)
        attempts = chaos.check()
    return chaos.faults, attempts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lease-s", type=float, default=5)
    with tempfile.TemporaryDirectory() as scratch:
        faults, attempts = survive(Path(scratch), **vars(parser.parse_args()))
    print(f"Faults: {dict(faults)}\nJobs by attempts: {dict(sorted(attempts.items()))}")
    print(f"All {attempts.total():,} accepted jobs ended once, with the right result.")
    print("No blob is missing or orphaned, and every slot works.")
