"""A clinic's visit through HTTP."""

import json

import numpy as np

from sigfactor.simulate.emg import walking_emg

SYNERGIES = {"analysis": "synergies"}


def finished(api, inputs, spec, **fields):
    answer = api.post("/v1/jobs", json={"inputs": inputs, "spec": spec, **fields})
    assert answer.status_code == 202, answer.text
    job = api.ended(answer.json()["id"])
    assert job["status"] == "succeeded", job["error"]
    return job


def visit(api, labels, muscles=12, **options):
    """Uploads a simulated walk and its events, as tables."""
    walk = walking_emg(seconds=6, side="left", **options).recording
    stream = walk.stream().take(list(range(muscles)))
    rows = np.vstack([stream.times_s(), stream.data]).T.round(3).tolist()
    emg = "\n".join(",".join(map(str, row)) for row in [["time", *stream.names], *rows])
    events = "\n".join(["time_s,label,side", *(f"{e.time_s},{e.label},left" for e in walk.events)])
    inputs = [
        {"signal": api.upload(emg.encode(), "walk.csv")},
        {"signal": api.upload(events.encode(), "events.csv"), "role": "events"},
    ]
    return finished(api, inputs, SYNERGIES, labels=labels)


def test_a_patient_is_set_against_the_controls_and_the_last_visit(api):
    for person in range(5):
        visit(api, {"group": "control"}, person=person, seed=person)
    cohort = finished(api, [{"jobs": {"labels": {"group": "control"}}}], {"analysis": "cohort"})
    first = visit(api, {"patient": "p17"}, muscles=11, person=9, merged=(0, 1))
    second = visit(api, {"patient": "p17"}, person=9)

    def compared(job, reference):
        inputs = [{"job": job["id"]}, {"job": reference["id"], "role": "reference"}]
        spec = {"analysis": "compare", "min_change": 0.04}
        (group,) = finished(api, inputs, spec)["result"]["groups"]
        return group

    impaired = compared(first, cohort)
    assert (impaired["merged"][0]["parts"], impaired["refitted"]) == ([0, 1], True)
    assert impaired["walk_dmc"] < 70
    assert compared(second, first)["change"] == "more_complex"
    assert finished(api, first["inputs"], first["spec"])["result"] == first["result"]


def test_real_walks_are_cut_into_their_cycles_with_no_options(api, data):
    events = ("events", ("cycles.csv", (data / "emg/msr_walk_cycles.csv").read_bytes()))

    c3d = api.analyze(data / "emg/stanev_gait.c3d", SYNERGIES)["result"]
    table = api.analyze(data / "emg/msr_walk_emg.csv", SYNERGIES, files=[events])["result"]

    sides = [(group["name"], len(group["muscles"]), group["cycles"]) for group in c3d["groups"]]
    assert sides == [("left", 5, 3), ("right", 5, 3)]
    assert [group["cycles"] for group in table["groups"]] == [5]
    assert len(json.dumps(c3d)) < 32_000


def test_the_real_cohort_gives_the_r_packages_ranks_and_its_reference(api, data):
    files = sorted((data / "emg/cohort").glob("*.csv"))
    jobs = [api.analyze(path, SYNERGIES) for path in files]

    result = finished(api, [{"job": job["id"]} for job in jobs], {"analysis": "cohort"})["result"]

    ranks = [job["result"]["groups"][0]["picks"]["linear_fit"] for job in jobs]
    assert ranks == [5] * 7 + [6] + [5] * 5 + [4, 5]
    assert (round(result["tvaf1_mean"], 3), round(result["tvaf1_sd"], 3)) == (0.591, 0.071)
