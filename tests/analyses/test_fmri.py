import gzip
import io
import json
import tracemalloc
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sigfactor import threads
from sigfactor.analyses.fmri import decompose
from sigfactor.dsp.imaging.response import Timeline
from sigfactor.errors import InputError
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.recording import Channel, Event, Recording, Stream
from sigfactor.runner import Input, analyze
from sigfactor.simulate.fmri import task_scan

SCAN = task_scan(effect=0.04)
FEEDS = {"tr_s": 3, "voxel_mm": [4, 4, 6]}
MOTION = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"]


def fmri(*inputs, **spec):
    return analyze({"analysis": "fmri", **spec}, *inputs)


def codes(run):
    return [notice.code for notice in run.warnings]


def refusal(*inputs, **spec):
    with pytest.raises(InputError) as caught:
        fmri(*inputs, **spec)
    return caught.value


def task(run):
    return {match.condition: match for match in run.outcome.result.task}


def image(run, name):
    content = io.BytesIO()
    run.outcome.files[name].write(content)
    return nib.Nifti1Image.from_bytes(gzip.decompress(content.getvalue()))


def scan(**changes):
    return replace(SCAN, **changes).recording()


def with_grid(recording, **changes):
    stream = replace(recording.stream(), rate_hz=None)
    return replace(recording, streams=(stream,), grid=replace(recording.grid, **changes))


def with_data(recording, data):
    return replace(recording, streams=(replace(recording.stream(), data=data),))


def confounds(names, columns):
    table = Recording("text", (Stream(np.array(columns), tuple(map(Channel, names))),))
    return Input(table, role="confounds")


def mask(values, **changes):
    return Input(with_grid(scan(image=values[..., None] * 1.0, events=()), **changes), role="mask")


def blocks(edges, label="made up"):
    return tuple(Event(on, label, duration_s=off - on) for on, off in np.reshape(edges, (-1, 2)))


def saved(folder, values, tr, unit):
    nifti = nib.Nifti1Image(values, SCAN.affine)
    nifti.header.set_zooms([SCAN.voxel_mm] * 3 + [tr])
    nifti.header.set_xyzt_units("mm", unit)
    nib.save(nifti, path := folder / f"{tr}{unit}.nii")
    return path


def sidecar(folder, content):
    (path := folder / "bold.json").write_text(json.dumps(content))
    return Input(path, role="sidecar")


@pytest.fixture(scope="module")
def clean():
    return fmri(scan())


@pytest.mark.parametrize("algorithm", ["lbfgs", "newton3", "fastica", "infomax"])
def test_each_condition_finds_its_planted_map(algorithm):
    run = fmri(scan(), algorithm=algorithm, components=12)

    maps = image(run, "task_z_maps.nii.gz")
    assert (list(task(run)), run.warnings) == (["visual", "auditory", "all"], [])
    np.testing.assert_allclose(maps.affine, SCAN.affine, atol=1e-4)
    for index, (condition, truth) in enumerate(SCAN.maps.items()):
        match, z = task(run)[condition], maps.get_fdata()[..., index]
        assert (match.finding, match.best_lag_s, match.turned) == ("task_related", 0, False)
        assert match.r > 0.93
        assert np.corrcoef(z[SCAN.brain], truth[SCAN.brain])[0, 1] > 0.8
        cluster = next(c for c in run.outcome.result.clusters if c.condition == condition)
        assert truth[tuple(cluster.peak_voxel)] > 0.6
        assert cluster.peak_z == pytest.approx(z.max(), abs=0.01)
        expected_mm = nib.affines.apply_affine(SCAN.affine, cluster.peak_voxel)
        np.testing.assert_allclose(cluster.peak_mm, expected_mm, atol=0.01)


@pytest.mark.parametrize("wobble", [0, 0.6], ids=["one map", "two maps"])
def test_alternating_conditions_each_get_the_region_that_rises_with_them(clean, wobble):
    regions = {"A": SCAN.maps["visual"], "B": SCAN.maps["visual"][:, ::-1]}
    response, values = clean.outcome.arrays["responses"][0], task_scan(effect=0).image
    noise = np.random.default_rng(0).normal(0, wobble, (2, 120))
    values += regions["A"][..., None] * 45 * (0.9 * noise[0] + response)
    values += regions["B"][..., None] * 40 * (1.1 * noise[1] - response)
    events = blocks(np.arange(10, 250, 20), "A") + blocks(np.arange(-10, 270, 20), "B")

    run = fmri(scan(image=values, events=events))

    maps = image(run, "task_z_maps.nii.gz").get_fdata()
    assert run.warnings == []
    assert (task(run)["A"].component != task(run)["B"].component) == bool(wobble)
    for index, match in enumerate(run.outcome.result.task):
        assert match.finding == "task_related"
        assert regions[match.condition].flat[maps[..., index].argmax()] > 0.6


def test_neither_threads_nor_a_gpu_change_the_result(clean, monkeypatch, on_gpu):
    gpu = on_gpu(fmri, scan())
    monkeypatch.setattr(threads, "_limit", 3)
    assert gpu.outcome.result.device == "Mock GPU"
    for run in (gpu, fmri(scan())):
        for name, match in task(run).items():
            assert match.r == pytest.approx(task(clean)[name].r, abs=1e-3)
        assert run.outcome.result.clusters[0].voxels == pytest.approx(
            clean.outcome.result.clusters[0].voxels, abs=2
        )


def test_without_events_there_are_maps_and_no_task():
    run = fmri(scan(events=()))
    assert run.outcome.result.task == []
    assert {cluster.condition for cluster in run.outcome.result.clusters} == {None}
    assert image(run, "z_maps.nii.gz").shape == (*SCAN.brain.shape, 20)
    np.testing.assert_array_equal(image(run, "mask.nii.gz").get_fdata(), SCAN.brain)


@pytest.mark.parametrize("early_s", [-5, 2])
def test_shifted_onsets_show_as_a_lag(early_s):
    run = fmri(scan(events=tuple(replace(e, time_s=e.time_s - early_s) for e in SCAN.events)))
    assert task(run)["visual"].best_lag_s == early_s
    assert task(run)["visual"].r < task(run)["visual"].r_at_best_lag
    assert ("large_lag" in codes(run)) == (abs(early_s) >= 4)


@pytest.mark.parametrize("how", ["skip_volumes", "start_s"])
def test_dropped_volumes_keep_the_files_clock(how):
    if how == "start_s":
        run = fmri(Input(scan(), ReadOptions(start_s=14)))
    else:
        run = fmri(scan(), skip_volumes=7)
    assert (run.outcome.result.runs[0].volumes, task(run)["visual"].best_lag_s) == (113, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: (x - x.mean(-1, keepdims=True)) / (x.std(-1, keepdims=True) + 1e-9),
        lambda x: x - x.mean(-1, keepdims=True),
        lambda x: np.where(x == 0, np.nan, x),
        lambda x: np.ascontiguousarray(x, np.float64) * 1e-20,
        lambda x: x + np.random.default_rng(0).rayleigh(15, x.shape) * (x == 0),
    ],
    ids=["z-scored", "demeaned", "NaN outside", "tiny, C order", "noisy background"],
)
def test_the_mask_is_the_brain_however_the_run_is_scaled(change):
    run = fmri(scan(image=change(SCAN.image)))
    assert run.outcome.result.voxels == SCAN.brain.sum()
    assert task(run)["visual"].r > 0.9


def test_unsaturated_and_empty_volumes_are_left_out():
    gains = np.ones(120, np.float32)
    gains[[0, 1, 2, 119]] = 1.3, 1.09, 1.03, 0
    run = fmri(scan(image=SCAN.image * gains))
    assert run.outcome.result.runs[0].odd_volumes == [0, 1, 2, 119]
    assert (task(run)["visual"].r > 0.93, codes(run)) == (True, ["odd_volumes"])


def response_to(events, volumes, tr_s):
    spans = np.array([[(e.time_s, e.time_s + e.duration_s) for e in events]])
    response = Timeline((np.arange(volumes) + 0.5) * tr_s, 0.1).responses(spans, np.zeros(1))[0, 0]
    return response / response.max()


@pytest.mark.parametrize("peak", [30, 60])
def test_a_strong_response_in_a_small_mask_is_neither_odd_nor_motion(peak):
    quiet, events = task_scan((40, 46, 30), effect=0), blocks([30, 42, 110, 122, 190, 202])
    region = quiet.maps["visual"][..., None]
    values = quiet.image + region * peak * response_to(events, 120, 2)
    small = Input(replace(quiet, image=1.0 * (region > 0.2)).recording(), role="mask")

    run = fmri(replace(quiet, image=values, events=events).recording(), small)

    assert (task(run)["made up"].finding, run.warnings) == ("task_related", [])


def test_brief_events_in_a_long_run_are_related_though_their_r_is_modest():
    quiet, rng = task_scan(volumes=300, tr_s=1.2, effect=0), np.random.default_rng(0)
    events = blocks(np.add.outer(np.cumsum(rng.uniform(3, 11, 45)), [0, 1]))
    response = response_to(events, 300, 1.2)
    course = response + rng.normal(0, 1.8 * response.std(), 300)
    values = quiet.image + quiet.maps["visual"][..., None] * 25 * course

    match = task(fmri(replace(quiet, image=values, events=events).recording()))["made up"]

    assert (match.r_at_best_lag < 0.6, match.finding) == (True, "task_related")


def test_rest_in_the_events_changes_nothing(clean):
    run = fmri(scan(events=SCAN.events + blocks([0, 10, 30, 50, 110, 130], "Rest")))
    assert (run.outcome.result, run.warnings) == (clean.outcome.result, [])


def test_a_run_scaled_to_100_keeps_its_noisy_background_out():
    noisy = SCAN.image + np.random.default_rng(0).rayleigh(15, SCAN.image.shape) * (SCAN.image == 0)
    run = fmri(scan(image=100 * noisy / noisy.mean(-1, keepdims=True)))
    assert run.outcome.result.voxels == SCAN.brain.sum()
    assert task(run)["visual"].r > 0.9


def test_rotations_in_degrees_give_the_same_displacement():
    steps = np.random.default_rng(0).normal(size=(120, 6)).cumsum(axis=0)
    radians = steps * np.repeat([1e-4, 0.02], 3)
    runs = [
        fmri(scan(), Input(radians * np.repeat([f, 1], 3), role="confounds")) for f in (1, 57.3)
    ]
    assert len({run.outcome.result.runs[0].largest_fd_mm for run in runs}) == 1


def test_the_affine_gives_a_lost_voxel_size_and_an_identity_gives_no_position(clean):
    lost = fmri(with_grid(scan(), voxel_mm=(1, 1, 1)), tr_s=2).outcome.result
    unplaced = fmri(with_grid(scan(), affine=np.eye(4)), tr_s=2).outcome.result
    assert lost.voxel_mm == pytest.approx(clean.outcome.result.voxel_mm, abs=1e-3)
    assert {cluster.peak_mm for cluster in unplaced.clusters} == {None}


def test_files_as_fmriprep_writes_them_with_a_tr_of_one_second(tmp_path):
    made, turn = task_scan(volumes=200, tr_s=1, effect=0.04), np.eye(4)
    turn[:3, :3] = nib.eulerangles.euler2mat(0.1, -0.2, 0.3) * [-1, 1, 1]
    bold = nib.Nifti1Image(made.image, oblique := turn @ made.affine, dtype=np.int16)
    bold.header.set_xyzt_units("mm", "sec")
    nib.save(bold, path := tmp_path / "sub-01_desc-preproc_bold.nii.gz")
    nib.save(nib.Nifti1Image(made.brain.astype(np.uint8), oblique), tmp_path / "mask.nii.gz")
    rows = [f"{e.time_s}\t{e.duration_s}\t{e.label}\tn/a" for e in made.events]
    (tmp_path / "events.tsv").write_text("\n".join(["onset\tduration\ttrial_type\trt", *rows]))
    columns = np.random.default_rng(0).normal(0, 1e-4, (200, 8)).astype(str)
    columns[0, 0] = "n/a"
    names = "\t".join(["framewise_displacement", "global_signal", *MOTION])
    np.savetxt(tmp_path / "confounds.tsv", columns, "%s", "\t", header=names, comments="")
    files = {"events": "events.tsv", "confounds": "confounds.tsv", "mask": "mask.nii.gz"}

    run = fmri(
        path,
        sidecar(tmp_path, {"RepetitionTime": 1, "SkullStripped": False}),
        *(Input(tmp_path / name, role=role) for role, name in files.items()),
    )

    facts, cluster = run.outcome.result.runs[0], run.outcome.result.clusters[0]
    assert (facts.tr_s, facts.tr_source, facts.confounds, run.warnings) == (1, "sidecar", 6, [])
    assert (task(run)["visual"].r > 0.9, task(run)["visual"].best_lag_s) == (True, 0)
    np.testing.assert_allclose(image(run, "z_maps.nii.gz").affine, oblique, atol=1e-4)
    expected_mm = nib.affines.apply_affine(oblique, cluster.peak_voxel)
    np.testing.assert_allclose(cluster.peak_mm, expected_mm, atol=0.01)


def test_spikes_turn_the_default_contrast_to_tanh(clean):
    spiked, rng = SCAN.image.copy(), np.random.default_rng(0)
    at = np.transpose(rng.choice(np.argwhere(SCAN.brain), 300))
    spiked[(*at, rng.integers(0, 120, 300))] += 80 * rng.standard_t(2, 300)
    assert clean.outcome.result.contrast == "cube"
    assert fmri(scan(image=spiked)).outcome.result.contrast == "tanh"


def test_a_slow_task_is_not_removed_as_drift():
    slow = scan(events=blocks([0, 70, 160, 240]))
    assert fmri(slow).outcome.result.runs[0].drift_cutoff_s > 160


def test_a_given_mask_loses_only_its_unusable_voxels():
    half, holed = SCAN.brain & (np.arange(28) < 14)[:, None], SCAN.image.copy()
    holed[12, 10, 8, 50] = np.nan
    run = fmri(scan(image=holed), mask(half))
    assert (run.outcome.result.voxels, codes(run)[0]) == (half.sum() - 1, "voxels_dropped")


def test_motion_columns_are_chosen_by_name_and_a_leading_gap_is_filled():
    columns = np.random.default_rng(0).normal(0, 0.001, (9, 120))
    columns[6, 0] = np.nan
    table = confounds([*MOTION, "trans_x_derivative1", "csf", "dvars"], columns)
    assert fmri(scan(), table).outcome.result.runs[0].confounds == 6
    assert fmri(scan(), table, confounds=["trans_*", "CSF"]).outcome.result.runs[0].confounds == 5


@pytest.mark.parametrize("order", ["FSL", "SPM"])
def test_a_restless_head_is_reported_from_a_file_without_names(order):
    shifts, turns = np.zeros((2, 3, 120))
    shifts[2], turns[0] = 0.7 * (np.arange(120) % 2), 0.002 * (np.arange(120) % 2)
    table = np.vstack((turns, shifts) if order == "FSL" else (shifts, turns)).T
    run = fmri(scan(), Input(table, role="confounds"))
    assert (run.outcome.result.runs[0].largest_fd_mm, codes(run)) == (0.8, ["head_motion"])


@pytest.mark.parametrize("most_stacked", [600, 60], ids=["whole", "compressed"])
def test_a_group_shares_its_maps_and_each_run_gets_its_own(monkeypatch, most_stacked):
    monkeypatch.setattr(decompose, "_MOST_STACKED", most_stacked)
    lengths = [100, 120, 90, 100, 100, 110]
    runs = [task_scan(volumes=n, effect=0.04, seed=i).recording() for i, n in enumerate(lengths)]

    run = fmri(*runs[:5], replace(runs[5], events=()))

    match = task(run)["visual"]
    assert (min(match.run_r[:5]) > 0.9, match.run_r[5]) == (True, None)
    assert run.outcome.arrays["time_courses"].shape == (20, sum(lengths))
    own = image(run, "run_2_z_maps.nii.gz").get_fdata()[..., match.component]
    assert np.corrcoef(own[SCAN.brain], SCAN.maps["visual"][SCAN.brain])[0, 1] > 0.7


def test_a_group_that_does_not_converge_still_returns_its_maps():
    """https://github.com/CoBrALab/RABIES/issues/422"""
    run = fmri(scan(), task_scan(seed=1).recording(), max_iter=2)
    assert not run.outcome.result.converged
    assert "fewer components" in run.warnings[codes(run).index("not_converged")].detail
    assert image(run, "z_maps.nii.gz").get_fdata().any()


def test_a_tr_in_milliseconds_gives_the_same_result(tmp_path):
    """https://github.com/nipreps/niworkflows/issues/191"""
    paths = saved(tmp_path, SCAN.image, 2, "sec"), saved(tmp_path, SCAN.image, 2000, "msec")
    first, second = (fmri(path, Input(scan(), role="events")).outcome.result for path in paths)
    assert (first, first.runs[0].tr_s) == (second, 2)


def test_the_sidecar_wins_over_a_lost_tr_and_the_output_carries_it(tmp_path, clean):
    """https://github.com/PennLINC/xcp_d/issues/967"""
    path = saved(tmp_path, SCAN.image, 1, "sec")

    run = fmri(path, sidecar(tmp_path, {"RepetitionTime": 2}), Input(scan(), role="events"))

    assert (run.outcome.result.runs[0].tr_source, codes(run)) == ("sidecar", ["tr_mismatch"])
    assert task(run)["visual"].r == pytest.approx(task(clean)["visual"].r, abs=1e-3)
    header = image(run, "z_maps.nii.gz").header
    assert (header.get_zooms()[3], header.get_xyzt_units()) == (2, ("mm", "sec"))


@pytest.mark.parametrize(("tr", "unit"), [(1, "sec"), (2, "unknown"), (2000, "sec"), (0, "sec")])
def test_a_tr_that_the_header_does_not_vouch_for_is_asked_for(tmp_path, tr, unit):
    path = saved(tmp_path, SCAN.image[..., :30], tr, unit)
    assert refusal(path).code == "tr_required"
    assert fmri(path, tr_s=2, components=2).outcome.result.runs[0].tr_source == "request"
    assert (
        fmri(Input(path, ReadOptions(rate_hz=0.5)), components=2).outcome.result.runs[0].tr_s == 2
    )


@pytest.mark.parametrize("stated", [2000, "2 s", None, True, [2]])
def test_a_sidecar_with_no_usable_tr_is_refused(tmp_path, stated):
    assert refusal(scan(), sidecar(tmp_path, {"RepetitionTime": stated})).code == "invalid_tr"


@pytest.mark.parametrize(
    ("affine", "stated"), [(None, False), (np.eye(4), False), (np.eye(4), True)]
)
def test_a_lost_voxel_size_is_asked_for_only_to_smooth(affine, stated):
    lost = with_grid(scan(), affine=affine, voxel_mm=(1, 1, 1), voxel_unit_stated=stated)
    assert refusal(lost).code == "voxel_size_required"
    assert fmri(lost, fwhm_mm=0, components=2).outcome.result.voxel_mm is None
    assert task(fmri(lost, voxel_mm=[8, 8, 8]))["visual"].r > 0.93


FLIPPED = SCAN.affine @ np.diag([-1, 1, 1, 1])


@pytest.mark.parametrize(
    ("inputs", "spec", "code"),
    [
        ([np.random.default_rng(0).random((5, 100))], {}, "not_an_image"),
        ([scan(image=SCAN.image[..., :1])], {}, "not_a_time_series"),
        ([scan()], {"skip_volumes": 115}, "volume_count"),
        ([scan()], {"tr_s": 0.7}, "events_after_run"),
        ([scan(events=blocks([0, 240]))], {}, "no_task_response"),
        ([scan(events=blocks([-500, -400]))], {}, "no_task_response"),
        ([scan(), task_scan((20, 20, 10), 20).recording()], {}, "grid_mismatch"),
        ([scan(), with_grid(scan(), affine=FLIPPED)], {}, "grid_mismatch"),
        ([scan(), mask(SCAN.brain, affine=FLIPPED)], {}, "grid_mismatch"),
        ([scan(), Input(scan(), role="mask")], {}, "invalid_mask"),
        ([scan(), mask(SCAN.brain * 0)], {}, "too_few_voxels"),
        ([scan(image=SCAN.image * 0 + 5)], {}, "too_few_voxels"),
        ([scan(image=SCAN.image * np.r_[np.nan, np.ones(119)])], {}, "too_few_voxels"),
        ([scan(image=SCAN.brain[..., None] * np.arange(1.0, 121))], {}, "nothing_left"),
        ([scan(), Input(np.eye(120), role="confounds")], {}, "nothing_left"),
        ([scan(), confounds(MOTION, np.ones((6, 119)))], {}, "invalid_confounds"),
        ([scan(), confounds(["csf"], np.ones((1, 120)))], {}, "invalid_confounds"),
        ([scan()], {"confounds": ["csf"]}, "invalid_confounds"),
        ([scan(voxel_mm=0.5)], {}, "smoothing_too_wide"),
    ],
)
def test_bad_input_is_refused_with_its_cause(inputs, spec, code):
    assert refusal(*inputs, **spec).code == code


def test_odd_events_are_reported():
    assert "events_end_early" in codes(fmri(scan(events=SCAN.events[:2])))
    assert codes(fmri(scan(events=SCAN.events + blocks([0, 240]))))[0] == "condition_dropped"
    run = fmri(scan(events=tuple(Event(5.0 * i, f"picture {i}") for i in range(45))))
    assert (list(task(run)), codes(run)[0]) == (["all"], "too_many_conditions")


@given(
    shape=st.tuples(st.integers(1, 12), st.integers(5, 12), st.integers(1, 4)),
    volumes=st.integers(12, 40),
    tr_s=st.sampled_from([0.02, 0.7, 30]),
    components=st.sampled_from([1, 5, 200]),
    onsets=st.lists(st.floats(-0.2, 1), max_size=4),
    duration=st.sampled_from([0, 0.2, 5]),
)
def test_any_small_run_gives_finite_json_or_a_refusal(
    shape, volumes, tr_s, onsets, duration, **spec
):
    values = np.random.default_rng(volumes).laplace(100, 1, (*shape, volumes))
    length_s = volumes * tr_s
    events = tuple(Event(at * length_s, "go", duration_s=duration * length_s) for at in onsets)
    run = scan(image=values, brain=np.ones(shape), events=events)
    try:
        outcome = fmri(run, tr_s=tr_s, max_iter=30, **spec).outcome
    except InputError:
        return
    json.dumps(outcome.result.model_dump(), allow_nan=False)
    for file in outcome.artifacts().values():
        file.write(io.BytesIO())


def test_memory_beside_the_run_stays_under_its_size():
    run = task_scan((48, 56, 44), 150).recording()
    tracemalloc.start()
    fmri(run, tol=1e-2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < run.stream().data.nbytes


@pytest.fixture(scope="module")
def feeds(data):
    bold, events = data / "ica/feeds_bold.nii.gz", data / "ica/feeds_events.tsv"
    return read_recording(bold), Input(events, role="events")


def haxby(data, number, motion=False):
    stem = data / f"ica/haxby_run0{number}"
    inputs = [f"{stem}_slice_bold.nii.gz", Input(f"{stem}_events.tsv", role="events")]
    return inputs + [Input(f"{stem}_motion.txt", role="confounds")] * motion


@pytest.mark.parametrize("algorithm", ["lbfgs", "newton3", "fastica", "infomax"])
def test_feeds_gives_a_visual_and_an_auditory_component(feeds, algorithm):
    run = fmri(*feeds, algorithm=algorithm, **FEEDS)

    visual, auditory = task(run)["visual"], task(run)["auditory"]
    assert (visual.r >= 0.75, auditory.r >= 0.81) == (True, True)
    assert (visual.finding, auditory.finding) == ("task_related",) * 2
    first, second, *_ = (c for c in run.outcome.result.clusters if c.condition == "auditory")
    assert (first.peak_voxel[0] - 32) * (second.peak_voxel[0] - 32) < -100  # one on each side
    assert first.peak_mm is None


def test_feeds_is_refused_without_its_tr_or_with_the_headers(feeds):
    assert refusal(*feeds, voxel_mm=[4, 4, 6]).code == "tr_required"
    assert refusal(*feeds, tr_s=3).code == "voxel_size_required"
    assert "4 of 7" in refusal(*feeds, tr_s=1, voxel_mm=[4, 4, 6]).detail


@pytest.mark.parametrize("gains", [{0: 1.3, 1: 1.09, 2: 1.03}, {63: 0}], ids=["dummy", "empty"])
def test_feeds_survives_odd_volumes(feeds, gains):
    bold, events = feeds
    scaled = bold.stream().data * np.array([gains.get(i, 1) for i in range(64)], np.float32)
    run = fmri(with_data(bold, scaled), events, **FEEDS)
    assert run.outcome.result.runs[0].odd_volumes == list(gains)
    assert task(run)["visual"].r_at_best_lag > 0.8


def test_feeds_without_its_first_volumes_has_its_timing_doubted(feeds):
    bold, _ = feeds
    late = with_data(bold, bold.stream().data[:, 10:])
    run = fmri(replace(late, events=blocks([0, 30, 60, 90, 120, 150], "visual")), **FEEDS)
    assert (task(run)["visual"].finding, codes(run)) == ("timing_in_doubt", ["timing_in_doubt"])


@pytest.mark.parametrize("form", ["z-scored", "NaN outside"])
def test_feeds_keeps_its_brain_when_rescaled(feeds, form):
    bold, events = feeds
    x = bold.stream().data
    if form == "z-scored":
        x = (x - x.mean(1, keepdims=True)) / (x.std(1, keepdims=True) + 1e-9)
    else:
        x = np.where(x.mean(1, keepdims=True) < 100, np.nan, x)
    run = fmri(with_data(bold, x), events, **FEEDS)
    assert run.outcome.result.voxels >= 18_841
    assert task(run)["visual"].r_at_best_lag > 0.75


@pytest.mark.parametrize("measured", [False, True], ids=["alone", "with confounds"])
def test_a_shift_during_the_blocks_is_not_taken_for_activation(feeds, measured):
    bold, _ = feeds
    edges, times = [12, 33, 51, 72, 96, 114, 135, 153, 171, 186], 3 * np.arange(64) + 1.5
    shift_mm = 0.1 * (np.searchsorted(edges, times) % 2)
    x = bold.stream().data.reshape(64, 64, 21, 64, order="F").copy()
    for t in np.flatnonzero(shift_mm):
        x[..., t] = ndimage.shift(x[..., t], (0, 0.1 / 4, 0), order=1)
    moved = replace(with_data(bold, x.reshape(-1, 64, order="F")), events=blocks(edges))

    run = fmri(moved, *[confounds(["trans_y"], [shift_mm])] * measured, **FEEDS)

    match = task(run)["made up"]
    if measured:
        assert (match.finding != "task_related", match.motion_r is None) == (True, False)
    else:
        assert (match.finding, codes(run)) == ("motion", ["motion_follows_task"])


@pytest.mark.parametrize("motion", [False, True])
@pytest.mark.parametrize("number", range(1, 7))
def test_each_haxby_run_follows_its_task_early(data, number, motion):
    match = task(fmri(*haxby(data, number, motion)))["all"]
    assert match.r_at_best_lag >= 0.75
    assert (match.finding, -8 <= match.best_lag_s <= -3) == ("task_related", True)


def test_the_haxby_group_shares_a_task_component(data):
    run = fmri(*(item for number in range(1, 7) for item in haxby(data, number)))
    assert min(task(run)["all"].run_r) >= 0.75
    assert len(run.outcome.result.model_dump_json()) < 32_000


def test_as_many_components_as_volumes_are_cut_to_the_rank(data):
    """https://github.com/ME-ICA/tedana/issues/200"""
    run = fmri(haxby(data, 1)[0], components=120, max_iter=10)
    assert run.outcome.result.components == run.outcome.result.rank < 117
    assert codes(run) == ["components_cut", "many_components", "not_converged"]


def test_unrelated_designs_rarely_get_a_small_p_on_a_short_periodic_run(feeds):
    rng, p = np.random.default_rng(0), []
    for _ in range(5):
        designs = (np.cumsum(rng.uniform(10, 40, 40)) - 60 for _ in range(30))
        events = [e for i, d in enumerate(designs) for e in blocks(d, str(i)) if e.time_s < 192]
        run = fmri(replace(feeds[0], events=tuple(events)), **FEEDS)
        p += [match.p for match in run.outcome.result.task if match.condition != "all"]
    assert len(p) == 150
    assert np.mean(np.less(p, 0.05)) <= 0.07
