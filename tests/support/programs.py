"""The programs that tests need. `.ci/run` installs them all."""

import os
import shutil

import pytest

from service.cli import conda


def s3_server():
    found = shutil.which("weed") or shutil.which("weed", path=conda.installed("seaweedfs") or "")
    return _required(found, "SeaweedFS is missing: run `make programs`")


def chromium():
    found = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    return _required(found, "Chromium is missing from PATH")


def program(name):
    return _required(shutil.which(name), f"{name} is missing from PATH")


def _required(found, reason):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found


if __name__ == "__main__":
    if not shutil.which("weed"):
        conda.install("seaweedfs")
