import io
import json

import soundfile

from sigfactor.simulate.vibration import ORDERS_6205, Machine

SPEC = {"analysis": "bearing", "shaft_rpm": 1476, "orders": ORDERS_6205}


def wav(day, fault):
    machine = Machine(seconds=1.5, seed=day)
    x = machine.healthy() + machine.fault("outer", fault)
    soundfile.write(file := io.BytesIO(), x, 25_600, "FLOAT", format="WAV")
    return file.getvalue()


def test_one_request_a_snapshot_gives_a_verdict_a_trend_and_a_history(api):
    def send(day, fault):
        return api.analyze(
            wav(day, fault),
            SPEC,
            unit="g",
            labels=json.dumps({"point": "A7"}),
            measured_at=f"2026-03-0{day}T06:00:00Z",
            inputs=json.dumps([{}, {"role": "reference", "jobs": {"labels": {"point": "A7"}}}]),
        )

    second, first, third = send(2, 0), send(1, 0), send(3, 1)

    assert (first["result"]["verdict"]["grade"], first["result"]["trend"]) == ("none", None)
    verdict, trend = third["result"]["verdict"], third["result"]["trend"]
    assert (verdict["grade"], verdict["type"], trend["direction"]) == ("fault", "outer", "rising")
    assert [point["job"] for point in trend["history"]] == [first["id"], second["id"], None]
    assert third["result"]["levels"]["velocity_rms_mm_s"] > 0
    assert {"W", "H", "envelope"} <= set(api.arrays(third))
    listed = api.get("/v1/jobs", params={"label": "point:A7", "order": "asc"}).json()["items"]
    assert [job["id"] for job in listed] == [first["id"], second["id"], third["id"]]


def test_rpm_given_as_hz_fails_the_job_with_its_cause(api):
    job = api.analyze(wav(1, 0), {"analysis": "bearing", "shaft_hz": 1476, "orders": ORDERS_6205})
    assert (job["status"], job["error"]["code"]) == ("failed", "speed_looks_like_rpm")
