import contextlib
import io
import random
import struct

import numpy as np
import pytest
from c3d import Reader

from sigfactor.errors import InputError
from sigfactor.recording import Channel, Event

PROCESSORS = {"intel": 84, "dec": 85, "mips": 86}


def encode(values, processor):
    values = np.asarray(values)
    if values.dtype.kind == "f" and processor == "dec":  # four times the value, halves swapped
        return (values * 4).astype("<f4").reshape(-1, 1).view("<u2")[:, ::-1].tobytes()
    order = ">" if processor == "mips" else "<"
    return values.astype(order + ("f4" if values.dtype.kind == "f" else "u2")).tobytes()


def parameter(value, processor):
    if np.asarray(value).dtype.kind == "U":
        texts = np.atleast_1d(value).tolist()
        size = max(map(len, texts))
        shape = [size] if isinstance(value, str) else [size, len(texts)]
        return bytes([255, len(shape), *shape]) + "".join(t.ljust(size) for t in texts).encode()
    value = np.asarray(value)
    size = 4 if value.dtype.kind == "f" else 2
    return bytes([size, value.ndim, *value.shape[::-1]]) + encode(value, processor)


def c3d_file(stored, processor="intel", per_frame=4, first=1, frame_hz=100.0, **extra):
    """A C3D of two markers and `stored`, which is (channels, samples)."""
    count, frames = len(stored), stored.shape[1] // per_frame
    scale = -0.5 if stored.dtype.kind == "f" else 0.5
    parameters = {
        "POINT_USED": 2,
        "POINT_SCALE": scale,
        "POINT_RATE": frame_hz,
        "ANALOG_USED": count,
        "ANALOG_RATE": frame_hz * per_frame,
        "ANALOG_GEN_SCALE": 0.5,
        "ANALOG_SCALE": [0.25 * (i + 1) for i in range(min(count, 255))],
        "ANALOG_OFFSET": [100 * i for i in range(min(count, 255))],
    } | extra
    groups, section = {}, b""
    for key, value in parameters.items():
        group, name = key.replace("FORCE_", "FORCE-").split("_", 1)
        group = group.replace("-", "_")
        records = [(name, 1, parameter(value, processor))]
        if group not in groups:
            groups[group] = len(groups) + 1
            records.insert(0, (group, -1, b""))
        for text, sign, body in records:
            section += struct.pack("bb", len(text), sign * groups[group]) + text.encode()
            section += encode(len(body) + 3, processor) + body + b"\0"
    blocks = len(section) // 512 + 2
    last = min(first + frames - 1, 65_535)
    words = ([2, count * per_frame, min(first, last), last, 0], scale, [blocks + 2, per_frame])
    header = b"\2P" + b"".join(encode(word, processor) for word in (*words, frame_hz))
    section = bytes([1, 80, blocks, PROCESSORS[processor]]) + section
    analog = stored.T.reshape(frames, per_frame * count)
    body = encode(np.hstack([np.ones((frames, 8), stored.dtype), analog]), processor)
    return header.ljust(512, b"\0") + section.ljust(512 * blocks, b"\0") + body


def librarys_samples(content):
    return np.hstack([analog for _, _, analog in Reader(io.BytesIO(content)).read_frames()])


STORED = np.random.default_rng(0).integers(-30_000, 30_000, (3, 200))
GAINS, OFFSETS = np.array([[0.125], [0.25], [0.375]]), np.array([[0], [100], [200]])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("storage", ["signed", "unsigned", "float"])
def test_samples_equal_the_planted_ones_and_the_librarys(read, processor, storage):
    stored = {"signed": STORED, "unsigned": STORED + 32_768, "float": STORED / 8}[storage]
    form = "UNSIGNED" if storage == "unsigned" else "SIGNED"
    content = c3d_file(stored, processor, first=51, ANALOG_FORMAT=form)

    stream = read(content).stream()

    np.testing.assert_array_equal(stream.data, (stored - OFFSETS) * GAINS)
    np.testing.assert_array_equal(stream.data, librarys_samples(content))
    assert (stream.rate_hz, stream.start_s) == (400, 0.5)


@pytest.mark.parametrize(
    "length",
    [
        {"TRIAL_ACTUAL_START_FIELD": [1, 0], "TRIAL_ACTUAL_END_FIELD": [70_000 - 65_536, 1]},
        {"POINT_LONG_FRAMES": 70_000.0},
        {"POINT_FRAMES": 70_000.0},
        {},
    ],
    ids=["trial", "long frames", "frames", "unstated"],
)
def test_a_recording_may_outlast_the_16_bit_frame_count(read, length):
    stored = np.resize(STORED, (1, 70_000))

    recording = read(c3d_file(stored, per_frame=1, **length))

    np.testing.assert_array_equal(recording.stream().data, stored * 0.125)
    assert recording.warnings == ()


def test_a_trial_may_start_past_the_16_bit_frame_count(read):
    edges = {"TRIAL_ACTUAL_START_FIELD": [1, 1], "TRIAL_ACTUAL_END_FIELD": [50, 1]}

    stream = read(c3d_file(STORED, first=65_537, **edges)).stream()

    assert (stream.samples, stream.start_s) == (200, 655.36)


def test_a_frame_rate_that_is_not_whole_is_no_damage(read):
    stream = read(c3d_file(STORED, per_frame=5, frame_hz=59.94, ANALOG_RATE=299.7001)).stream()

    assert (stream.samples, stream.rate_hz) == (200, 299.7001)


def test_labels_stay_whole_and_plates_are_marked(read):
    content = c3d_file(
        STORED,
        ANALOG_LABELS=["Sensor 1: EMG.A 1", "Fz", "Fz"],
        ANALOG_UNITS=["mV", "N"],
        FORCE_PLATFORM_USED=2,
        FORCE_PLATFORM_CHANNEL=[[2], [3]],
    )

    assert read(content).stream().channels == (
        Channel("Sensor 1: EMG.A 1", "mV"),
        Channel("Fz", "N", "force_plate"),
        Channel("Fz_2", None, "force_plate"),
    )


def test_channels_past_the_255th_keep_their_labels_and_scales(read):
    content = c3d_file(
        np.ones((256, 8), int),
        ANALOG_LABELS=[f"E{i}" for i in range(255)],
        ANALOG_LABELS2=["last"],
        ANALOG_SCALE2=[6.0],
    )

    assert read(content, channels=["last"]).stream().data.tolist() == [[3.0] * 8]


@pytest.mark.parametrize("processor", PROCESSORS)
def test_events_add_their_minutes_and_take_their_side_from_the_label(read, processor):
    content = c3d_file(
        STORED,
        processor,
        EVENT_USED=4,
        EVENT_TIMES=[[1.0, 2.5], [0.0, 3.25], [0.0, 1.63], [0.0, 9.0]],
        EVENT_LABELS=["LHS", "Right Foot Off", "Rest", "R_TO"],
    )

    assert read(content).events == (
        Event(1.63, "Rest"),
        Event(3.25, "Right Foot Off", "right"),
        Event(9.0, "R_TO", "right"),
        Event(62.5, "LHS", "left"),
    )


def test_a_file_cut_short_gives_its_whole_frames_and_a_warning(read):
    recording = read(c3d_file(STORED)[:-50])

    np.testing.assert_array_equal(recording.stream().data, ((STORED - OFFSETS) * GAINS)[:, :192])
    assert [notice.code for notice in recording.warnings] == ["short_file"]


@pytest.mark.parametrize("kept", [100, 600, 1540])
def test_a_file_cut_before_its_samples_is_refused(refusal, kept):
    assert refusal(c3d_file(STORED)[:kept]).startswith("damaged_file")


def test_markers_alone_are_refused(refusal):
    assert refusal(c3d_file(np.zeros((0, 40)))).startswith("no_analog_data")


def test_text_whose_second_letter_is_p_is_text(read):
    assert read("APB,FDI\n1.5,2.5\n0.5,1.5\n3.5,0.5\n").format == "text"


@pytest.mark.filterwarnings("error")
def test_damaged_parameters_give_a_recording_or_our_own_error(read):
    rng = random.Random(0)
    sound = c3d_file(STORED / 8, EVENT_TIMES=[[0.0, 1.0]], EVENT_LABELS=["LHS"])
    for _ in range(500):
        content = bytearray(sound)
        for _ in range(3):
            content[rng.choice([rng.randrange(24), rng.randrange(512, 780)])] = rng.randrange(256)
        with contextlib.suppress(InputError):
            assert np.isfinite(read(bytes(content)).stream().times_s()).all()
