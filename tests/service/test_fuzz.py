import subprocess
import sys


def test_schemathesis_finds_no_server_error(service, api, tmp_path):
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.address}/openapi.json"),
        *("--header", f"Authorization: Bearer {api.key}"),
        *("--checks", "not_a_server_error", "--phases", "examples,fuzzing"),
        *("--max-examples", "12", "--seed", "1", "--suppress-health-check", "all"),
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:]
    assert " passed" in run.stdout
