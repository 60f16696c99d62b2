"""The programs that tests need. `make programs` installs them."""

import os
import shutil

import pytest

from service.cli import conda


def s3_server():
    found = shutil.which("weed") or shutil.which("weed", path=conda.installed("seaweedfs") or "")
    if not found:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("SeaweedFS is missing: run `make programs`")
    return found


if __name__ == "__main__":
    if not shutil.which("weed"):
        conda.install("seaweedfs")
