import pytest

from sigfactor.simulate.impulses import FAULT_HZ, RATE_HZ, impulse_train
from tests.support.live import npy


def test_the_papers_simulation_gives_its_line_through_http(api):
    job = api.analyze(npy(impulse_train()), {"analysis": "robust_nmf"}, rate_hz=str(RATE_HZ))

    result, arrays = job["result"], api.arrays(job)
    ringing = min(result["bands"], key=lambda band: abs(band["peak_hz"] - 3000))
    assert result["overlap"] < 0.01
    assert ringing["lines"][0]["hz"] == pytest.approx(FAULT_HZ, abs=0.1)
    assert (arrays["W"].shape, arrays["waveforms"].shape) == ((65, 10), (10, 20_000))
