import datetime
import io

import edfio
import numpy as np

from sigfactor.runner import Input, analyze
from sigfactor.simulate.mixtures import ideal_mixture


def test_a_cleaned_edf_keeps_its_header_its_codes_and_both_sets_of_annotations(tmp_path):
    codes = (np.arange(2000) % 500 < 5).astype(np.int16)
    signals = [
        edfio.EdfSignal(20.0 * row, 100, label=f"E{number}", physical_dimension="uV")
        for number, row in enumerate(ideal_mixture(4, 2000).X.astype(float))
    ]
    edfio.Edf(
        [*signals, edfio.EdfSignal.from_digital(codes, 100, label="DIN")],
        patient=edfio.Patient(code="p17"),
        recording=edfio.Recording(startdate=datetime.date(2026, 3, 1)),
        starttime=datetime.time(9, 30),
        annotations=[edfio.EdfAnnotation(1, None, "own")],
    ).write(tmp_path / "eeg.edf")
    (tmp_path / "events.csv").write_text("time_s,label\n2,added\n3,added\n")

    events = Input(tmp_path / "events.csv", role="events")
    outcome = analyze({"analysis": "ica", "remove": [0]}, tmp_path / "eeg.edf", events).outcome
    outcome.files["cleaned.edf"].write(file := io.BytesIO())

    cleaned = edfio.read_edf(file.getvalue())
    assert (cleaned.patient.code, cleaned.startdate) == ("p17", datetime.date(2026, 3, 1))
    assert cleaned.starttime == datetime.time(9, 30)
    assert [note.text for note in cleaned.annotations] == ["own", "added", "added"]
    np.testing.assert_array_equal(cleaned.get_signal("DIN").data, codes)
