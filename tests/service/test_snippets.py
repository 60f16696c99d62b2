"""Every command and snippet in the docs, against a real service."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sigfactor.catalog import SPEC_ADAPTER
from sigfactor.simulate.samples import write_all
from tests.support.programs import program

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Settings and sample output are no commands, and the MATLAB example says that it has not been run.
NOT_RUN = {"ini", "text", "matlab", ""}
# make only shows what it would do, or this test would run itself. No Docker engine is assumed.
PRELUDE = f"""
set -euo pipefail
curl() {{ command curl --fail-with-body --noproxy '*' "$@"; }}
make() {{ command make --dry-run --directory '{ROOT}' "$@"; }}
docker() {{ :; }}
"""


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    write_all(folder := tmp_path_factory.mktemp("samples"))
    return folder


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_a_pages_snippets_run(page, samples, service, api, tmp_path, monkeypatch):
    text = page.read_text()
    for there, here in {
        "http://127.0.0.1:8000": service.address,
        "~/.local/share/sigfactor": service.data_dir,
        "/srv/sigfactor": service.data_dir,
        "/srv/new": tmp_path / "new",
        "/backups": tmp_path,
        ".venv/bin/sigfactor demo ": ": ",  # test_command.py runs it, and checks what it finds
        ".venv/bin/": "",
    }.items():
        text = text.replace(there, str(here))
    blocks = {}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        blocks.setdefault(language, []).append(code)
    assert set(blocks) - NOT_RUN <= {"sh", "python", "js", "json"}

    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "work"))
    for name, value in {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "SIGFACTOR_URL": service.address,
        "SIGFACTOR_API_KEY": api.key,
        "URL": service.address,
        "KEY": api.key,
        "AUTH": f"Authorization: Bearer {api.key}",
    }.items():
        monkeypatch.setenv(name, value)

    if "sh" in blocks:
        program("curl"), program("jq")
        _run("bash", "-c", PRELUDE + "\n".join(blocks["sh"]))
    for code in blocks.get("js", []):
        _run(program("node"), "--input-type=module", "--eval", code)
    assert [job["error"] for job in api.get("/v1/jobs?status=failed").json()["items"]] == []
    for code in blocks.get("python", []):
        exec(code, {})
    for code in blocks.get("json", []):
        _check_json(code)


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


def _check_json(code):
    """One value or several. A spec among them must be valid."""
    while code := code.lstrip():
        value, end = json.JSONDecoder().raw_decode(code)
        if "analysis" in value:
            SPEC_ADAPTER.validate_python(value)
        code = code[end:]
