"""A whole store as one tar file, taken while the service runs.

The file holds records as they are stored, each after its blobs and after the records that it
names. Restoring derives the indexes and queues afresh.
"""

import hashlib
import io
import json
import os
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import redis

from store.audit import Audit
from store.blobs.base import Blobs
from store.blobs.keys import signal_key
from store.connection import connect
from store.errors import StartupError
from store.records import SIGNAL_PREFIX, JobRecord, record_key
from store.scripts import Scripts
from store.settings import Settings
from store.startup import FORMAT_VERSION, RESTORING, check_format, open_blobs, prepare_store

_FIRST, _LAST = "sigfactor-backup.json", "complete.json"
_SHARED_HASHES = ("keys", "webhook-secrets", "quotas:*")
_BLOB = re.compile(r"blobs/([0-9a-f]{2}/(?:sig|job)_[0-9a-f]{32}(?:\.[\w.-]+)?)")
_AUDIT = re.compile(r"audit/([0-9-]+\.jsonl)")
_RESTORED_AT_ONCE = 200


@dataclass(slots=True)
class Tally:
    records: int = 0
    damaged: list[str] = field(default_factory=list)  # blobs that are missing or have changed


def write_backup(settings: Settings, target: Path) -> Tally:
    prepare_store(settings)
    audit = Audit(settings)
    with (
        connect(settings) as db,
        _whole_or_nothing(target) as file,
        tarfile.open(fileobj=file, mode="w") as tar,
    ):
        writer = _Writer(db, open_blobs(settings), tar, target.parent)
        writer.add_json(_FIRST, {"format": FORMAT_VERSION})
        for key in db.scan_iter(record_key("*"), count=1000):
            writer.add_record(key.partition(":")[2])
        names = [name for match in _SHARED_HASHES for name in db.scan_iter(match, count=10_000)]
        writer.add_json("hashes.json", {name: db.hgetall(name) for name in names})
        audit.note("backup", ["all"], tenant=None, by="command")
        for path in sorted(audit.folder.glob("*.jsonl")):
            tar.add(path, f"audit/{path.name}")
        writer.add_json(_LAST, {"records": writer.tally.records})
    return writer.tally


@contextmanager
def _whole_or_nothing(target: Path) -> Iterator[IO[bytes]]:
    partial = target.with_name(f"{target.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.rename(target)
    finally:
        partial.unlink(missing_ok=True)


class _Writer:
    def __init__(self, db: redis.Redis, blobs: Blobs, tar: tarfile.TarFile, scratch: Path) -> None:
        self.tally = Tally()
        self._db = db
        self._blobs = blobs
        self._tar = tar
        self._scratch = scratch
        self._seen: set[str] = set()

    def add_record(self, object_id: str) -> None:
        if object_id in self._seen:
            return
        self._seen.add(object_id)
        fields: dict[str, Any] = self._db.hgetall(record_key(object_id))  # type: ignore[assignment]
        if not fields or "export" in fields:  # an export is made again on request
            return
        if fields.get("status") in ("queued", "running"):
            # The scan may have passed before these were made.
            for needed in fields["needs"].split():
                self.add_record(needed)
        if "batch" in fields:
            self.add_record(fields["batch"])
        damaged = [key for key, sha256 in _blobs_of(fields) if not self._add_blob(key, sha256)]
        if damaged and self._db.hget(record_key(object_id), "blobs") != fields["blobs"]:
            self._seen.remove(object_id)  # erased or expired while we copied it
            self.add_record(object_id)
            return
        self.tally.damaged += damaged
        self.tally.records += 1
        kept = {k: v for k, v in fields.items() if not k.startswith(("export:", "first_sent"))}
        self.add_json(f"records/{object_id}.json", kept)

    def add_json(self, name: str, value: object) -> None:
        self._add(name, io.BytesIO(json.dumps(value).encode()))

    def _add_blob(self, key: str, sha256: str) -> bool:
        """False if it is damaged. What can be read of it is kept all the same."""
        digest = hashlib.sha256()
        with tempfile.SpooledTemporaryFile(2**24, dir=str(self._scratch)) as copy:
            try:
                for chunk in self._blobs.chunks(key):
                    digest.update(chunk)
                    copy.write(chunk)
            except FileNotFoundError:
                return False
            self._add(f"blobs/{key}", copy, digest.hexdigest())
        return sha256 == digest.hexdigest()

    def _add(self, name: str, content: IO[bytes], sha256: str | None = None) -> None:
        entry = tarfile.TarInfo(name)
        entry.size, entry.mode = content.seek(0, os.SEEK_END), 0o600
        entry.pax_headers = {"comment": sha256} if sha256 else {}
        content.seek(0)
        self._tar.addfile(entry, content)
        self._tar.members.clear()  # type: ignore[attr-defined]  # or it keeps every header


def _blobs_of(fields: dict[str, str]) -> list[tuple[str, str]]:
    if fields["id"].startswith(SIGNAL_PREFIX):
        return [(signal_key(fields["id"]), fields["sha256"])]
    if fields.get("status") != "succeeded":
        return []
    job = JobRecord.model_validate(fields)
    artifacts = [(job.artifact_key(item.name), item.sha256) for item in job.artifacts]
    return [*artifacts, *([(job.overflow, job.overflow_sha256)] if job.overflow else [])]


def restore_backup(settings: Settings, source: Path) -> Tally:
    """Safe to run again after an interruption, since a record that exists is left alone."""
    _check_whole(source)
    prepare_store(settings, restoring=True)
    with connect(settings) as db:
        if any(db.scan_iter(record_key("*"), count=1000)) and not db.exists(RESTORING):
            raise StartupError("The store is not empty. Restore into a new data folder and Redis.")
        db.set(RESTORING, "")
        tally = _restore(db, open_blobs(settings), Audit(settings), source)
        db.delete(RESTORING)
    return tally


def _restore(db: redis.Redis, blobs: Blobs, audit: Audit, source: Path) -> Tally:
    tally, scripts, records = Tally(), Scripts(db), []
    for entry, content in _entries(source):
        if blob := _BLOB.fullmatch(entry.name):
            with blobs.writer(blob[1]) as writer:
                shutil.copyfileobj(content, writer)
                blobs.commit(writer)
            if writer.sha256 != entry.pax_headers["comment"]:
                tally.damaged.append(blob[1])
        elif entry.name.startswith("records/"):
            records.append(json.load(content))
            tally.records += 1
        elif entry.name == "hashes.json":
            for name, values in json.load(content).items():
                db.hset(name, mapping=values)
        elif day := _AUDIT.fullmatch(entry.name):
            with (audit.folder / day[1]).open("ab") as file:
                shutil.copyfileobj(content, file)
        if len(records) >= _RESTORED_AT_ONCE or entry.name == _LAST:
            scripts.run("restore", records=records)
            records.clear()
    return tally


def _check_whole(source: Path) -> None:
    name = None
    for entry, content in _entries(source):
        if name is None:
            if entry.name != _FIRST:
                raise StartupError(f"{source} is not a sigfactor backup.")
            check_format(json.load(content)["format"])
        name = entry.name
    if name != _LAST:
        raise StartupError(f"{source} is cut short. Nothing was restored.")


def _entries(source: Path) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    try:
        with tarfile.open(source) as tar:
            while entry := tar.next():
                if entry.isfile() and (content := tar.extractfile(entry)):
                    yield entry, content
                tar.members.clear()  # type: ignore[attr-defined]
    except (tarfile.TarError, EOFError) as error:
        raise StartupError(f"{source} is not a whole sigfactor backup: {error}.") from error
