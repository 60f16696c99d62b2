import numpy as np

from sigfactor.simulate.shifts import delayed_muscles, jittered_trials
from tests.support.live import npy


def test_planted_delays_come_back_and_a_long_window_is_refused(api):
    planted = delayed_muscles()
    upload = npy(planted.trials[0])

    job = api.analyze(upload, {"analysis": "shift_nmf", "rank": 3}, rate_hz="1000")
    refused = api.analyze(upload, {"analysis": "shift_nmf", "max_shift_ms": 2000}, rate_hz="1000")

    shifts = np.array(job["result"]["shifts_ms"], float)
    assert planted.shift_error(api.arrays(job)["W"], shifts) < 2
    assert job["result"]["shifts_needed"]
    assert refused["error"]["code"] == "shift_window_too_long"


def test_a_job_of_several_trials_can_be_posted_back(api):
    planted = jittered_trials(trials=5)
    inputs = [{"signal": api.upload(npy(trial)), "rate_hz": 1000} for trial in planted.trials]
    spec = {"analysis": "shift_nmf", "model": "trial", "max_shift_ms": "auto"}

    job = api.ended(api.post("/v1/jobs", json={"inputs": inputs, "spec": spec}).json()["id"])
    again = api.post("/v1/jobs", json={"inputs": job["inputs"], "spec": job["spec"]})

    shifts = np.array(job["result"]["shifts_ms"], float)
    assert planted.shift_error(api.arrays(job)["W"], shifts) < 2
    assert api.ended(again.json()["id"])["result"] == job["result"]
