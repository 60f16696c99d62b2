"""Files as a client sends them."""

import pytest

from tests.readers import writers
from tests.readers.test_known_answers import KNOWN

INSPECT = {"analysis": "inspect"}
SEVERAL_SIGNALS = ("cwru_105.mat", "cwru_130.mat", "cwru_97.mat")


def test_every_real_file_gives_its_known_answer(api, data):
    paths = [path for path in sorted(data.rglob("*.*")) if path.suffix not in (".tsv", ".md")]
    results = {}
    for path in paths:
        options = {"variable": "*_DE_time"} if path.name in SEVERAL_SIGNALS else {}
        job = api.analyze(path, INSPECT, **options)
        assert job["status"] == "succeeded", (path.name, job["error"])
        results[path.relative_to(data).as_posix()] = job["result"]

    for file, (shape, rate_hz, start_s, _, events) in KNOWN.items():
        result = results[file]
        found = ((result["channel_count"], result["samples"]), result["rate_hz"], result["start_s"])
        assert (*found, result["event_count"]) == (shape, rate_hz, start_s, events), file
    assert results["formats/foetal_ecg_gap.dat"]["gaps"][0]["lost_samples"] == 3
    assert results["emg/delsys_trigno_truncated.csv"]["rate_hz"] is None
    assert results["ica/haxby_run01_slice_bold.nii.gz"]["image"]["tr_s"] == 2.5


@pytest.mark.parametrize("form", ["xlsx", "mat 7.3", "flac", "brainvision", "fif", "parquet"])
def test_a_worker_reads_the_formats_that_have_no_real_file(api, form):
    result = api.analyze(writers.written(form), INSPECT)["result"]

    assert (result["channel_count"], result["samples"], result["rate_hz"]) == (4, 500, 250)


def test_a_damaged_file_is_not_blamed_on_the_storage(api):
    job = api.analyze(writers.written("mat 7.3")[:3000], INSPECT)

    assert job["error"]["code"] == "damaged_file"
