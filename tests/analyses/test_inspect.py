import numpy as np

from sigfactor.analyses.inspect.run import run
from sigfactor.analyses.inspect.spec import InspectResult, InspectSpec
from sigfactor.analyses.outcome import Inputs
from sigfactor.readers.read import read_recording


def inspect(source):
    return run(Inputs([read_recording(source)]), InspectSpec(), lambda done: None)


def test_it_shows_what_was_understood_and_what_was_skipped(tmp_path):
    path = tmp_path / "walk.csv"
    rows = "1.0,0.5,\n1.1,,\n1.2,-2,\n1.6,4,\n1.7,1,\n1.8,3,\n"
    path.write_text(f"Walk 3\ntime,TA,SOL\ns,mV,mV\n{rows}The end\n")

    result = inspect(path).result

    assert (result.format, result.rate_hz, result.samples) == ("text", 10, 6)
    assert (result.start_s, result.duration_s) == (1.0, 0.9)
    live, dead = result.channels
    assert (live.name, live.unit, live.missing, live.minimum, live.maximum) == (
        "TA",
        "mV",
        1,
        -2,
        4,
    )
    assert live.preview == [0.5, None, -2, 4, 1]
    assert (dead.missing, dead.minimum) == (6, None)
    assert [(gap.before_sample, gap.lost_samples, gap.time_s) for gap in result.gaps] == [
        (3, 3, 1.2)
    ]
    assert all(part in " ".join(result.skipped) for part in ("Walk 3", "'time'", "The end"))
    assert InspectResult.model_validate_json(result.model_dump_json()) == result


def test_thousands_of_channels_are_all_listed():
    outcome = inspect(np.random.default_rng(0).normal(size=(2000, 2001)))

    result = outcome.result
    assert len(result.channels) == result.channel_count == 2000
    assert len(outcome.tables["channels"].rows) == 2000


def test_an_image_shows_its_grid_and_not_its_voxels(data):
    result = inspect(data / "ica/feeds_bold.nii.gz").result

    assert (result.channel_count, result.samples, result.channels) == (86_016, 64, [])
    assert (result.image.shape, result.image.affine) == ((64, 64, 21), None)
    assert (result.rate_hz, result.image.tr_s, result.image.tr_unit_stated) == (None, 1, False)


def test_mixed_rates_are_shown_channel_by_channel(data):
    result = inspect(data / "emg/delsys_trigno_truncated.csv").result

    assert result.rate_hz is None
    shapes = [(round(channel.rate_hz), channel.samples) for channel in result.channels]
    assert shapes == [(1259, 2519)] * 2 + [(148, 297)] * 12


def test_a_c3d_shows_its_plates_and_events(data):
    outcome = inspect(data / "emg/stanev_gait.c3d")

    result = outcome.result
    assert sum(channel.kind == "force_plate" for channel in result.channels) == 12
    assert (result.start_s, result.event_count) == (1.52, 16)
    assert outcome.tables["events"].rows[0] == [1.63, "Foot Strike", "left", 0]
