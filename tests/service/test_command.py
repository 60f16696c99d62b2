import csv
import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from service.cli.main import app
from sigfactor.catalog import ANALYSES
from tests.support.jobs import TINY
from tests.support.live import free_port

RANK_2 = ("--spec", '{"rank": 2}')


@pytest.fixture(params=["here", "there"])
def run(request, tmp_path, monkeypatch, service, api):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v.npy").write_bytes(TINY)
    (tmp_path / "empty.csv").touch()
    where = ["--url", service.address] if request.param == "there" else []
    runner = CliRunner(env={"SIGFACTOR_API_KEY": api.key})
    return lambda *words: runner.invoke(app, ["run", *words, *where], catch_exceptions=False)


def test_a_run_prints_a_summary_and_saves_its_report_and_tables(run, tmp_path):
    done = run("nmf", "v.npy", *RANK_2, "--out", "out")

    assert done.exit_code == 0
    assert ["rank", "2"] in [line.split() for line in done.stdout.splitlines()]
    saved = {path.name for path in (tmp_path / "out").iterdir()}
    assert saved >= {"job.json", "report.html", "report.pdf", "factors.npz", "weights.csv"}
    job = json.loads((tmp_path / "out" / "job.json").read_text())
    assert job["result"] == json.loads(run("nmf", "v.npy", *RANK_2, "--json").stdout)
    assert job["inputs"][0]["sha256"] in (tmp_path / "out" / "report.html").read_text()

    again = run("nmf", "v.npy", "--reference", job.get("id", "out"), "--json")
    assert json.loads(again.stdout)["vaf"] == pytest.approx(job["result"]["vaf"], abs=1e-4)


def test_among_many_files_a_bad_one_fails_alone(run, tmp_path):
    done = run("nmf", "empty.csv", "v.npy", *RANK_2, "--json", "--out", "out")

    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.exit_code == 1
    assert (lines[0]["error"]["code"], lines[1]["result"]["rank"]) == ("empty_file", 2)
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig") as file:
        assert [(row["file"], row["rank"]) for row in csv.DictReader(file)] == [
            ("empty.csv", ""),
            ("v.npy", "2"),
        ]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (
            ["nmf", "v.npy", "--spec", '{"rnak": 2}'],
            2,
            "spec.rnak: unknown field; did you mean rank?",
        ),
        (["pca", "v.npy"], 2, "must be one of"),
        (["nmf", "w.npy"], 2, "There is no file w.npy."),
        (["synergies", "v.npy", "v.npy", "--events", "v.npy"], 2, "once for each file"),
        (["nmf", "empty.csv"], 1, "empty_file"),
    ],
)
def test_each_kind_of_failure_has_its_exit_status(run, words, status, message):
    done = run(*words)
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr


def test_somebody_elses_file_is_not_overwritten(run, tmp_path):
    (tmp_path / "weights.csv").write_text("mine")
    assert run("nmf", "v.npy", *RANK_2, "--out", ".").exit_code == 1
    assert (tmp_path / "weights.csv").read_text() == "mine"


def test_a_server_that_cannot_be_used_gives_status_3(service):
    for url in (service.address, f"http://127.0.0.1:{free_port()}"):
        words = ["run", "inspect", __file__, "--url", url]
        assert CliRunner(env={"SIGFACTOR_API_KEY": "wrong"}).invoke(app, words).exit_code == 3


def test_help_loads_no_heavy_library():
    code = "import sys, service.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "redis", "httpx"} & set(loaded)


def test_the_demo_runs_every_analysis_and_finds_what_was_planted(tmp_path):
    done = CliRunner().invoke(app, ["demo", "--out", str(tmp_path)], catch_exceptions=False)

    assert done.exit_code == 0, done.stderr
    assert {path.parent.name for path in tmp_path.glob("*/report.pdf")} == set(ANALYSES)
    found = {
        name: json.loads((tmp_path / name / "job.json").read_text())["result"] for name in ANALYSES
    }
    assert (found["bearing"]["verdict"]["grade"], found["bearing"]["verdict"]["type"]) == (
        "fault",
        "outer",
    )
    assert [(group["name"], group["rank"]) for group in found["synergies"]["groups"]] == [
        ("left", 3),
        ("right", 4),
    ]
    assert found["nmf"]["rank"] == 4
    assert min(task["r_at_best_lag"] for task in found["fmri"]["task"][:2]) > 0.8
