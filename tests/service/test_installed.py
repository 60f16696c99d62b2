"""The product as a user gets it: a wheel, installed outside the checkout, through HTTP."""

import json
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.jobs import QUICK, TINY
from tests.support.live import Service, clean_environment

ROOT = Path(__file__).parents[2]
SYNERGIES = {"analysis": "synergies"}


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv" / "bin" / "python"
    # Borrow our dependencies. A plain path does not bring in the editable checkout beside them.
    (packages,) = (folder / "venv" / "lib").glob("python*/site-packages")
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    subprocess.run([python, "-m", "installer", *folder.glob("*.whl")], check=True, cwd=folder)
    where = subprocess.check_output([python, "-P", "-c", "import store; print(store.__file__)"])
    assert where.decode().startswith(str(folder))
    command = [str(folder / "venv" / "bin" / "sigfactor")]
    subprocess.run([*command, "compile"], check=True)
    return command


@pytest.fixture(scope="module")
def service(command, tmp_path_factory):
    with Service(tmp_path_factory.mktemp("installed-service"), command=command) as running:
        yield running


def _group(job):
    assert job["status"] == "succeeded", job["error"]
    (group,) = job["result"]["groups"]
    return group


def test_the_printed_curl_line_finds_the_samples_synergies_as_the_command_does(service):
    (line,) = [line for line in service.log.splitlines() if line.startswith("curl")]
    local = [*service.command, "run", "synergies", service.data_dir / "sample-walk.csv", "--json"]

    job = json.loads(subprocess.check_output(line, shell=True))
    printed = json.loads(subprocess.check_output(local, env=clean_environment()))

    assert _group(job)["rank"] == 4
    assert job["warnings"] == []
    assert printed["groups"][0]["tvaf1"] == pytest.approx(_group(job)["tvaf1"], abs=1e-6)


def test_the_wheel_holds_the_console_and_the_reports_templates(api):
    job = api.analyze(TINY, QUICK)
    assert api.get("/console/main.js").is_success
    assert api.get(f"/v1/jobs/{job['id']}/report?format=pdf").content.startswith(b"%PDF")


def test_the_raw_walk_gives_its_known_figures(api, data):
    group = _group(api.analyze(data / "emg/msr_walk_emg.csv", SYNERGIES))
    assert (round(group["tvaf1"], 3), group["n90"]) == (0.553, 3)


@pytest.mark.parametrize("analysis", ["nmf", "synergies"])
def test_the_normalised_walk_gives_the_r_packages_rank(api, data, analysis):
    spec = {"analysis": analysis, "rank_rule": "linear_fit"}
    job = api.analyze(data / "emg/msr_walk_normalised_by_R.csv", spec)
    fit = job["result"] if analysis == "nmf" else _group(job)
    assert (fit["rank"], round(fit["r2"], 3)) == (4, 0.832)


@pytest.mark.parametrize(
    ("file", "muscles"), [("stanev_gait.c3d", 10), ("pyomeca_shoulder.c3d", 13)]
)
def test_muscles_are_found_with_no_options(api, data, file, muscles):
    groups = api.analyze(data / "emg" / file, SYNERGIES)["result"]["groups"]
    assert sum(len(group["muscles"]) for group in groups) == muscles


def test_a_recording_of_noise_is_refused(api, data):
    job = api.analyze(data / "emg/btk_pig_gait.c3d", SYNERGIES)
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert "noise" in job["error"]["detail"]
