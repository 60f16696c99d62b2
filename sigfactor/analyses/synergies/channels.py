"""Picks the muscles out of a recording, and tells how far they have been processed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from sigfactor.analyses.synergies.findings import Exclusion, InputKind, Reason
from sigfactor.analyses.synergies.labels import says_emg, stated_other_use
from sigfactor.analyses.synergies.looks import FEWEST_SAMPLES, Look, look_at
from sigfactor.analyses.synergies.spec import SynergiesSpec
from sigfactor.analyses.synergies.timeline import Track, tracks_of
from sigfactor.dsp.quantiles import quantiles
from sigfactor.errors import InputError, Notice, listing
from sigfactor.recording import Recording
from sigfactor.threads import parallel_map

FEWEST_MUSCLES = 3
MOST_CHANNELS = 1024

_FLAT_RATIO = 3.5  # an envelope's peak over its floor
_IDLE_RATIO = 2.0  # its median over the other muscles' typical floor
_FOLLOWING = 0.5  # of its variance, explained by the other muscles
_GLIMPSE = 4096  # samples that tell

_REASONS: dict[Reason, str] = {
    "not_emg": "described as other sensors",
    "dead": "constant or empty",
    "trigger": "triggers or switches",
    "slow_signal": "slow signals, unlike the EMG",
    "mostly_missing": "mostly missing",
    "hum_only": "only mains hum",
    "noise_only": "only noise",
    "clipped": "clipped by the recorder",
    "spoils_cycles": "faulty in most cycles",
    "no_side": "on no side that has three muscles",
    "not_in_every_trial": "absent from some trials",
    "not_in_reference": "absent from the reference",
}

Candidates = list[tuple[Track, Look]]


@dataclass(frozen=True, slots=True)
class Choice:
    kind: InputKind
    tracks: list[Track]
    looks: list[Look]
    excluded: list[Exclusion]
    warnings: list[Notice]


def choose_muscles(recording: Recording, spec: SynergiesSpec, *, chosen: bool) -> Choice:
    """If the caller has `chosen` the channels, their names, units and kinds are not judged."""
    _require_size(recording)
    tracks, excluded = [], []
    for track in (track for stream in recording.streams for track in tracks_of(stream)):
        if not chosen and (use := stated_other_use(track.channel)):
            excluded.append(_exclusion(track, "not_emg", use))
        else:
            tracks.append(track)

    live = []
    for track, look in zip(tracks, parallel_map(look_at, tracks), strict=True):
        if look.shape == "dead":
            excluded.append(_exclusion(track, "dead", "it is constant or has no samples"))
        elif look.shape == "trigger":
            excluded.append(_exclusion(track, "trigger", "it only switches between two levels"))
        else:
            live.append((track, look))
    require_enough([track.channel.name for track, _ in live], excluded)

    detected = _detect_kind(live)
    kind = detected if spec.input_kind == "auto" else spec.input_kind
    fast = sum(look.shape == "fast" for _, look in live)
    if kind in ("envelope", "finished"):
        muscles = _smooth_muscles(live, excluded, exclude_noise=spec.exclude_noise)
        if kind == "envelope" and spec.exclude_noise:
            muscles = _without_idle(muscles, excluded)
    elif spec.input_kind != "auto" and fast < FEWEST_MUSCLES:
        muscles = live
    else:
        muscles = _fast_muscles(live, excluded, kind)
    warnings = []
    if kind != detected and {kind, detected} != {"envelope", "finished"}:
        detail = f"The data looks like {detected} input, but is treated as {kind}, as asked."
        warnings.append(Notice("input_kind_differs", detail))
    require_enough([track.channel.name for track, _ in muscles], excluded)
    looks = [look for _, look in muscles]
    return Choice(kind, [track for track, _ in muscles], looks, excluded, warnings)


def require_enough(muscles: Sequence[str], excluded: Sequence[Exclusion]) -> None:
    if len(muscles) >= FEWEST_MUSCLES:
        return
    found = f"{len(muscles)} usable ({listing(muscles)})" if muscles else "none"
    reasons = {exclusion.reason for exclusion in excluded}
    advice = "Record more muscles."
    if reasons & {"dead", "mostly_missing", "hum_only", "noise_only", "clipped"}:
        advice = "Check the electrodes, and that the right channels were exported."
    elif reasons:
        advice = (
            "If any of those are muscles, name them in the reading option channels, and check "
            "the rate and input_kind."
        )
    raise InputError(
        "too_few_muscles",
        f"Synergies need at least {FEWEST_MUSCLES} muscles, and the recording has {found}. "
        + (f"Left out: {summarise(excluded)}. " if excluded else "")
        + advice,
    )


def summarise(excluded: Sequence[Exclusion]) -> str:
    names = defaultdict(list)
    for exclusion in excluded:
        names[exclusion.reason].append(exclusion.channel)
    return "; ".join(f"{_REASONS[why]} ({listing(names[why], most=8)})" for why in names)


def _require_size(recording: Recording) -> None:
    channels = sum(len(stream.channels) for stream in recording.streams)
    if channels > MOST_CHANNELS:
        raise InputError(
            "too_many_channels",
            f"The recording has {channels} channels, and synergies takes {MOST_CHANNELS} at most. "
            "Check the reading option layout, or pick some with channels.",
        )
    samples = max(stream.samples for stream in recording.streams)
    if samples < FEWEST_SAMPLES:
        raise InputError(
            "too_short",
            f"The recording has only {samples} samples. Give at least one whole movement.",
        )


def _detect_kind(live: Candidates) -> InputKind:
    fast = [(track, look) for track, look in live if look.shape == "fast"]
    smooth = [track for track, look in live if look.shape == "slow" and look.one_sided]
    if all(track.stream.rate_hz is None for track, _ in live):
        return "finished" if 2 * len(smooth) > len(live) else "raw"
    one_sided = sum(look.one_sided for _, look in fast)
    if 2 * one_sided > len(fast) and np.median([look.rectified for _, look in fast]) > 0.3:
        return "envelope" if len(smooth) > len(fast) else "rectified"
    # Idle inputs beside envelopes are fast, and forces beside raw EMG can be one-sided. Bursts,
    # and failing those the names, tell which set holds the muscles.
    fast_are_muscles = sum(look.bursts for _, look in fast) >= 2 or (
        any(says_emg(track.channel) for track, _ in fast)
        and not any(says_emg(track.channel) for track in smooth)
    )
    return "envelope" if len(smooth) > len(fast) and not fast_are_muscles else "raw"


def _fast_muscles(live: Candidates, excluded: list[Exclusion], kind: InputKind) -> Candidates:
    rates = [track.stream.require_rate() for track, look in live if look.shape == "fast"]
    muscles = []
    for track, look in live:
        rate_hz = track.stream.require_rate()
        half_smoothed = kind == "rectified" and look.one_sided and look.smooth_share < 0.9
        if look.shape == "slow" and not half_smoothed:
            detail = "most of its power lies under 20 Hz, unlike the EMG's"
            excluded.append(_exclusion(track, "slow_signal", detail))
        elif rate_hz < min(500, max(rates) / 2):
            detail = f"it is sampled at {rate_hz:g} Hz, beside EMG at {max(rates):g} Hz"
            excluded.append(_exclusion(track, "slow_signal", detail))
        else:
            muscles.append((track, look))
    return muscles


def _smooth_muscles(
    live: Candidates, excluded: list[Exclusion], *, exclude_noise: bool
) -> Candidates:
    muscles = []
    for track, look in live:
        if not look.one_sided:
            detail = "it swings below zero, as an envelope cannot"
            excluded.append(_exclusion(track, "not_emg", detail))
        elif exclude_noise and look.smooth_share < 0.3 and not look.bursts:
            detail = "it is steady noise beside smooth envelopes"
            excluded.append(_exclusion(track, "noise_only", detail))
        else:
            muscles.append((track, look))
    return muscles


def _without_idle(envelopes: Candidates, excluded: list[Exclusion]) -> Candidates:
    """The envelope of noise is as flat as a tonic muscle's, but lies where the others rest."""

    def levels(track: Track) -> np.ndarray:
        x = track.samples()
        return quantiles(x[np.isfinite(x)], 0.05, 0.5, 1)

    floor, usual, peak = np.reshape(parallel_map(levels, [x for x, _ in envelopes]), (-1, 3)).T
    flat = peak < _FLAT_RATIO * floor
    if (~flat).sum() < FEWEST_MUSCLES:
        return envelopes
    idle = flat & (usual < _IDLE_RATIO * np.median(floor[~flat]))
    if idle.any():  # where synergies overlap, no muscle rests, and one that is in them all is flat
        glimpses = np.array([_glimpse(track) for track, _ in envelopes])
        idle[idle] = ~_follow(glimpses[idle], glimpses[~flat])
    detail = "it is flat, and about as low as the other muscles at rest"
    excluded += (_exclusion(track, "noise_only", detail) for track, _ in compress(envelopes, idle))
    return list(compress(envelopes, ~idle))


def _glimpse(track: Track) -> np.ndarray:
    """Evenly spread samples less their mean, and 0 for a missing one."""
    x = track.samples()
    x, mean = x[np.arange(_GLIMPSE) * len(x) // _GLIMPSE], x[np.isfinite(x)].mean()
    return np.where(np.isfinite(x), x - mean, 0)


def _follow(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which rows are mostly a mixture of the others."""
    fitted = np.linalg.lstsq(others.T, rows.T)[0].T @ others
    return np.asarray((fitted**2).sum(axis=1) > _FOLLOWING * (rows**2).sum(axis=1))


def _exclusion(track: Track, reason: Reason, detail: str) -> Exclusion:
    return Exclusion(channel=track.channel.name, reason=reason, detail=detail)
