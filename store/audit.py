"""Who read or erased what, by id: one file of JSON lines a day."""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import structlog

Action = Literal["read", "download", "erase", "expire_artifacts", "backup"]

log = structlog.get_logger()


class Audit:
    """In files, because Redis would sync its disk for each poll and hold every line in memory."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "audit"

    def note(self, action: Action, ids: Sequence[str], *, tenant: str | None, by: str) -> None:
        if not ids:
            return
        now = datetime.now(UTC)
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
