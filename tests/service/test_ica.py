import io

import edfio
import numpy as np
from scipy import signal

from sigfactor.simulate.mixtures import ideal_mixture
from tests.support.live import npy


def cleaned_by(api, found, remove):
    inputs = [found["inputs"][0], {"job": found["id"], "role": "reference"}]
    request = {"inputs": inputs, "spec": {**found["spec"], "remove": remove}}
    job = api.ended(api.post("/v1/jobs", json=request).json()["id"])
    assert job["result"]["applied"], job["error"]
    name = next(item["name"] for item in job["artifacts"] if item["name"].startswith("cleaned"))
    return api.get(f"/v1/jobs/{job['id']}/artifacts/{name}").content


def test_an_earlier_jobs_component_is_removed(api):
    X = ideal_mixture(4, 3000).X
    found = api.ended(api.submit(api.upload(npy(X)), {"analysis": "ica"}))

    cleaned = np.load(io.BytesIO(cleaned_by(api, found, [1])))

    factors = api.arrays(found)
    removed = np.outer(factors["mixing"][:, 1], factors["sources"][1])
    np.testing.assert_allclose(cleaned, X - removed, atol=1e-9)


def test_a_real_blink_is_found_and_removed_from_an_edf(api, data):
    recording = api.upload((data / "ica/eeglab_32ch.edf").read_bytes())
    found = api.ended(api.submit(recording, {"analysis": "ica"}))
    blink = max(found["result"]["sources"], key=lambda source: source["kurtosis"])

    cleaned = edfio.read_edf(cleaned_by(api, found, [blink["component"]]))

    highpass = signal.butter(4, 1, "high", fs=128, output="sos")
    assert (blink["peak_channel"], len(cleaned.signals)) == ("FPz", 32)
    assert abs(signal.sosfiltfilt(highpass, cleaned.get_signal("FPz").data)).max() < 100


def test_a_real_eeg_on_an_average_reference_has_31_components(api, data):
    edf = edfio.read_edf(data / "ica/eeglab_32ch.edf")
    average = np.mean([channel.data for channel in edf.signals], axis=0)
    for channel in edf.signals:
        channel.update_data(channel.data - average)
    assert api.analyze(edf.to_bytes(), {"analysis": "ica"})["result"]["components"] == 31


def test_the_foetal_heart_beats_134_times_a_minute(api, data):
    job = api.analyze(data / "ica/foetal_ecg.dat", {"analysis": "ica"}, rate_hz="250")

    sizes = abs(api.arrays(job)["sources"])
    gaps = [np.diff(signal.find_peaks(y, height=y.max() / 2, distance=60)[0]) for y in sizes]
    assert 134 in [round(15_000 / g.mean()) for g in gaps if len(g) > 5 and g.std() < g.mean() / 10]
