"""The fMRI chain against nilearn, its memory and smoothing, the paper's comparison, the
contrasts and the p."""

import tracemalloc
import warnings
from dataclasses import replace

import nibabel as nib
import numpy as np
from nilearn.decomposition import CanICA
from nilearn.maskers import NiftiMasker
from sklearn.decomposition import FastICA

from benchmarks.harness import DATA, Row, best_of, duration, skipped, speedup
from benchmarks.roofline import of_sgemm
from sigfactor.analyses.fmri.decompose import decompose
from sigfactor.analyses.fmri.runs import prepare
from sigfactor.analyses.fmri.spec import FmriSpec
from sigfactor.analyses.outcome import Companions, Inputs
from sigfactor.dsp.imaging.response import Timeline, drift_terms, residual, unit
from sigfactor.dsp.imaging.smoothing import FWHM_TO_SIGMA, Smoother
from sigfactor.dsp.imaging.volumes import brain_mask, voxel_statistics
from sigfactor.readers.companions import read_events
from sigfactor.readers.options import ReadOptions
from sigfactor.readers.read import read_recording
from sigfactor.recording import Event
from sigfactor.runner import analyze
from sigfactor.simulate.fmri import task_scan

FEEDS = {"tr_s": 3, "voxel_mm": [4, 4, 6]}
CONDITIONS = ("visual", "auditory")
CONTRASTS = ("tanh", "cube", "gauss", None)
SEEDS = range(3)
ANY_PERIOD = "periodic blocks, any period"


def fmri(recording, **spec):
    return analyze({"analysis": "fmri", **spec}, recording).outcome


def load(stem, ending):
    events, _ = read_events(DATA / f"ica/{stem}_events.tsv", ReadOptions())
    return replace(read_recording(DATA / f"ica/{stem}_{ending}.nii.gz"), events=events)


def best_r(courses, recording, tr_s):
    """Each condition's largest r over the components and the lags, the same way for all."""
    volumes = courses.shape[1]
    drift = drift_terms(volumes, int(2 * volumes * tr_s / 128) + 1)
    timeline, found = Timeline((np.arange(volumes) + 0.5) * tr_s, 0.1), []
    for condition in CONDITIONS:
        spans = [
            (e.time_s, e.time_s + e.duration_s) for e in recording.events if e.label == condition
        ]
        responses = timeline.responses(np.array([spans]), np.arange(-8, 9.0))[0]
        found.append(abs(unit(residual(responses, drift)) @ unit(residual(courses, drift)).T).max())
    return found


def pair(values):
    return " and ".join(f"{value:.3f}" for value in values)


def against_nilearn(name, recording, tr_s, voxel_mm, targets=(None, None)):
    """From an image in memory to maps and time courses. The peers are given the mask, keep their
    looser stopping rule, and get the drift as cosines, which is far faster than their filter."""
    data, shape, affine = recording.stream().data, recording.grid.shape, np.diag([*voxel_mm, 1.0])
    image = nib.Nifti1Image(data.reshape(*shape, -1, order="F"), affine)
    inside = brain_mask(voxel_statistics(data.T)).reshape(shape, order="F")
    mask = nib.Nifti1Image(inside.astype(np.uint8), affine)
    drift = drift_terms(data.shape[1], int(2 * data.shape[1] * tr_s / 128) + 1)[:, 1:]
    options = {"smoothing_fwhm": 6, "standardize": None}
    inputs = Inputs([recording], companions=[Companions()])

    def ours(seed):
        spec = FmriSpec(tr_s=tr_s, voxel_mm=voxel_mm, seed=seed)
        runs = prepare(inputs, spec, lambda done: None).runs
        return decompose(runs, spec, lambda done: None).courses[0]

    def masker(seed):
        X = NiftiMasker(mask, **options).fit_transform(image, confounds=drift)
        model = FastICA(20, whiten_solver="eigh", random_state=seed)
        model.fit_transform((X - X.mean(axis=0)).T)
        return model.mixing_.T

    def canica(seed):
        model = CanICA(mask=mask, n_components=20, n_init=1, random_state=seed, **options)
        return model.fit([image], confounds=[drift]).transform([image], confounds=[drift])[0].T

    def measure(chain, repeats):
        runs = [best_of(repeats, lambda seed=seed: chain(seed)) for seed in SEEDS]
        r = np.median([best_r(courses, recording, tr_s) for courses, _ in runs], axis=0)
        return np.median([seconds for _, seconds in runs]), r

    own_s, own_r = measure(ours, 3)
    peers = ("NiftiMasker with FastICA", masker, 2), ("one CanICA start", canica, 1)
    for (peer, chain, repeats), target in zip(peers, targets, strict=True):
        peer_s, peer_r = measure(chain, repeats)
        yield speedup(f"{name}, against {peer}", own_s, peer_s, target)
        for condition, own, theirs in zip(CONDITIONS, own_r, peer_r, strict=True):
            met = bool(round(own, 2) >= round(theirs, 2)) if target else None
            what = f"{name}, {condition} r at the best lag, against {peer}"
            yield Row(what, f"{own:.2f}", f"{theirs:.2f}", "", "no lower" if target else "", met)


def papers_comparison(feeds):
    """Weng and Wang report r 0.8215, 0.8028 and 0.8192, in 44.4, 54.2 and 38.4 s."""
    for algorithm in ("fastica", "infomax", "newton3", "lbfgs"):
        spec = {"algorithm": algorithm, "contrast": "tanh", **FEEDS}
        runs = [best_of(1, lambda s=s, spec=spec: fmri(feeds, seed=s, **spec)) for s in range(5)]
        results = [outcome.result for outcome, _ in runs]
        r = np.median([[match.r for match in result.task[:2]] for result in results], axis=0)
        iterations = np.median([result.iterations for result in results])
        yield Row(
            f"The paper's comparison on FEEDS: {algorithm} with tanh, whole analysis",
            duration(np.median([seconds for _, seconds in runs])),
            figure=f"zero-lag r {pair(r)}; {iterations:.0f} iterations",
        )


def contrasts(name, recordings, conditions, **spec):
    def summary(contrast):
        r = [
            match.r_at_best_lag
            for recording in recordings
            for match in fmri(recording, contrast=contrast, **spec).result.task
            if match.condition in conditions
        ]
        return f"{contrast or 'default'} {np.mean(r):.3f} ({min(r):.3f})"

    what = f"{name}: mean (and lowest) r at the best lag"
    return Row(what, figure=", ".join(map(summary, CONTRASTS)))


def spiked(seed, size):
    scan, rng = task_scan(effect=0.025, seed=seed), np.random.default_rng(seed)
    voxels = np.transpose(rng.choice(np.argwhere(scan.brain), 300))
    scan.image[(*voxels, rng.integers(0, 120, 300))] += size * rng.standard_t(2, 300)
    return scan.recording()


def false_alarms(name, recordings, length_s, period_s, **spec):
    """No test can tell the real task from a design with its period, so those have no target."""
    rng = np.random.default_rng(2026)
    halves_s = np.linspace(10, 40, 1000)
    others_s = halves_s[abs(2 * halves_s / period_s - 1) > 0.1]

    def periodic(choices_s):
        return (np.arange(60) - rng.uniform(2, 4)) * rng.choice(choices_s)

    designs = {
        "random blocks": lambda: np.cumsum(rng.uniform(10, 40, 40)) - 60,
        "periodic blocks, over 10% off the task's period": lambda: periodic(others_s),
        ANY_PERIOD: lambda: periodic(halves_s),
        "brief events": lambda: np.add.outer(np.cumsum(rng.uniform(4, 16, 100)) - 5, [0, 1]),
    }
    for kind, edges in designs.items():
        p = []
        for recording in recordings:
            events = tuple(
                Event(on, str(design), duration_s=off - on)
                for design in range(32)
                for on, off in edges().reshape(-1, 2).tolist()
                if on < length_s
            )
            p += [
                match.p
                for match in fmri(replace(recording, events=events), **spec).result.task[:-1]
            ]
        share = float(np.mean(np.less(p, 0.05)))
        what = f"{name}: p under 0.05 for {len(p)} made-up designs of {kind}"
        target = {} if kind == ANY_PERIOD else {"target": "7% at most", "met": share <= 0.07}
        yield Row(what, figure=f"{share:.1%}", **target)


def full_size():
    recording = task_scan((91, 109, 91), 300).recording()
    size = recording.stream().data.nbytes
    tracemalloc.start()
    run = analyze({"analysis": "fmri"}, recording)
    ratio = 1 + tracemalloc.get_traced_memory()[1] / size
    tracemalloc.stop()
    yield Row(
        f"Memory on 91 x 109 x 91 x 300 with {run.outcome.result.voxels:,} voxels in the brain",
        figure=f"{ratio:.2f}x its float32 size, itself included",
        target="under 2x",
        met=ratio < 2,
    )
    volumes = recording.stream().data.T[:100]
    voxels = np.flatnonzero(volumes[0])
    smoother = Smoother(voxels, recording.grid.shape, [6 * FWHM_TO_SIGMA / 2] * 3)
    smooth, seconds = best_of(3, lambda: smoother.of_run(volumes, volumes[0, voxels], 1))
    what = "Smoothing 100 volumes of that brain by three voxels FWHM"
    yield of_sgemm(what, 66 * smooth.size, "3 axes x 11 taps x 2 x voxels x volumes", seconds)


def rows():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the peers', when they do not converge
        if DATA.is_dir():
            feeds = load("feeds", "bold")
            haxby = [load(f"haxby_run0{number}", "slice_bold") for number in range(1, 7)]
            yield from against_nilearn("FEEDS", feeds, **FEEDS, targets=(4, 15))
            yield from papers_comparison(feeds)
            yield contrasts("FEEDS", [feeds], CONDITIONS, **FEEDS)
            yield contrasts("Six Haxby slices", haxby, ["all"])
            yield from false_alarms("FEEDS", [feeds] * 18, 192, 60, **FEEDS)
            yield from false_alarms("Haxby", haxby * 3, 302, 35.7)
        else:
            yield skipped("FEEDS and Haxby")
        scan = task_scan((48, 56, 44), 150)
        yield from against_nilearn("Simulated run", scan.recording(), 2, [scan.voxel_mm] * 3)
    for name, size in ("Simulation", 0), ("Simulation with 300 spikes", 80):
        yield contrasts(name, [spiked(seed, size) for seed in range(4)], CONDITIONS)
    yield from full_size()
