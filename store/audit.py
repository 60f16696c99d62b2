"""Who read or erased what, by id: one file of JSON lines a day."""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

import structlog

from store.settings import Settings

Action = Literal["read", "download", "erase", "expire_artifacts", "backup"]
_READS_REMEMBERED = 2000

log = structlog.get_logger()


class Audit:
    """In files, because Redis would sync its disk for each poll and hold every line in memory."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.data_dir / "audit"
        self._keep_days = settings.keep_audit_days
        self._hour = ""
        self._reads: set[int] = set()

    def note(self, action: Action, ids: Sequence[str], *, tenant: str | None, by: str) -> None:
        now = datetime.now(UTC)
        if (hour := f"{now:%Y%m%d%H}") != self._hour:
            self._hour = hour
            self._reads.clear()
            self._drop_old_files(now)
        if not ids or (action == "read" and self._is_repeat(by, ids)):
            return
        entry = {"time": now.isoformat(), "action": action, "tenant": tenant, "by": by, "ids": ids}
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
            file = os.open(self.folder / f"{now:%Y-%m-%d}.jsonl", flags, 0o600)
            try:
                os.write(file, f"{json.dumps(entry)}\n".encode())  # one write, so lines never mix
            finally:
                os.close(file)
        except OSError:
            # A full disk must not stop the erasures that would empty it.
            log.error("the audit file cannot be written", **entry)

    def _is_repeat(self, by: str, ids: Sequence[str]) -> bool:
        """Polling would otherwise fill the disk with the same line."""
        if (read := hash((by, *ids))) in self._reads:
            return True
        if len(self._reads) >= _READS_REMEMBERED:
            self._reads.clear()
        self._reads.add(read)
        return False

    def _drop_old_files(self, now: datetime) -> None:
        if self._keep_days is not None:
            oldest = f"{now - timedelta(self._keep_days):%Y-%m-%d}"
            for path in self.folder.glob("*.jsonl"):
                if path.stem < oldest:
                    path.unlink(missing_ok=True)
