import gzip

import nibabel as nib
import numpy as np

from sigfactor.simulate.fmri import task_scan


def task(job):
    assert job["status"] == "succeeded", job["error"]
    return {match["condition"]: match for match in job["result"]["task"]}


def events(path):
    return [("events", (path.name, path.read_bytes()))]


def test_a_run_with_its_bids_files_gives_maps_on_its_grid(api):
    scan = task_scan(effect=0.04)
    rows = "".join(f"{e.time_s}\t{e.duration_s}\t{e.label}\n" for e in scan.events)
    files = [
        ("events", ("events.tsv", f"onset\tduration\ttrial_type\n{rows}")),
        ("sidecar", ("bold.json", '{"RepetitionTime": 2}')),
        ("confounds", ("confounds.tsv", "trans_x\tdvars\n0\tn/a\n" + "0.01\t3\n" * 119)),
    ]

    job = api.analyze(
        nib.Nifti1Image(scan.image, scan.affine).to_bytes(), {"analysis": "fmri"}, files
    )

    assert task(job)["visual"]["finding"] == "task_related"
    content = api.get(f"/v1/jobs/{job['id']}/artifacts/task_z_maps.nii.gz").content
    maps = nib.Nifti1Image.from_bytes(gzip.decompress(content))
    np.testing.assert_allclose(maps.affine, scan.affine, atol=1e-4)
    assert scan.maps["visual"].flat[maps.get_fdata()[..., 0].argmax()] > 0.6


def test_feeds_needs_its_tr_and_then_gives_both_components(api, data):
    bold, files = data / "ica/feeds_bold.nii.gz", events(data / "ica/feeds_events.tsv")
    spec = {"analysis": "fmri", "voxel_mm": [4, 4, 6]}

    assert api.analyze(bold, spec, files)["error"]["code"] == "tr_required"
    found = task(api.analyze(bold, {**spec, "tr_s": 3}, files))
    assert found["visual"]["r"] >= 0.75
    assert found["auditory"]["r"] >= 0.81


def test_each_haxby_run_follows_its_task(api, data):
    for number in range(1, 7):
        stem = f"ica/haxby_run0{number}"
        bold, files = data / f"{stem}_slice_bold.nii.gz", events(data / f"{stem}_events.tsv")
        assert task(api.analyze(bold, {"analysis": "fmri"}, files))["all"]["r_at_best_lag"] >= 0.75
