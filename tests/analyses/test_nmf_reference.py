import numpy as np
import pytest
from scipy.optimize import nnls

from sigfactor.errors import InputError
from sigfactor.recording import Channel, Recording, Stream
from sigfactor.runner import Input, analyze
from sigfactor.simulate.matrices import sparse_product

NAMES = ["TA", "SOL", "GM", "GL", "RF", "VL", "BF", "ST"]
V = sparse_product(8, 600, 3, noise=0.02).V
BEFORE, AFTER = V[:, :300], V[:, 300:]


def named(data, names=NAMES):
    return Recording("simulated", (Stream(data, tuple(map(Channel, names))),))


def apply(data, earlier=None, **spec):
    first = analyze({"analysis": "nmf", "rank": 3}, named(BEFORE) if earlier is None else earlier)
    second = analyze({"analysis": "nmf", **spec}, data, Input(first.as_input(), role="reference"))
    return first.outcome, second.outcome


def codes(outcome):
    return [notice.code for notice in outcome.warnings]


def test_a_reference_fixes_the_weights_in_any_order_and_case_of_names():
    first, second = apply(named(AFTER[::-1], [name.lower() for name in NAMES[::-1]]))

    W = first.arrays["W"]
    H = np.column_stack([nnls(W, sample)[0] for sample in AFTER.T])
    error = np.square(AFTER - W @ H).sum()
    np.testing.assert_array_equal(second.arrays["W"], W[::-1])
    np.testing.assert_allclose(second.arrays["H"], H, atol=1e-9)
    assert second.result.vaf == pytest.approx(1 - error / np.square(AFTER).sum())
    assert second.result.r2 == pytest.approx(1 - error / (AFTER.var() * AFTER.size))
    assert (second.result.rank, codes(second)) == (3, [])


def test_only_shared_channels_are_fitted_and_holes_are_not_rest():
    data = np.vstack([AFTER[:7], np.full(300, -5.0)])
    data[4, 100:200] = np.nan

    first, second = apply(named(data, [*NAMES[:7], "Fz"]))

    assert second.arrays["channels"].tolist() == NAMES[:7]
    np.testing.assert_array_equal(second.arrays["W"], first.arrays["W"][:7])
    np.testing.assert_allclose(second.arrays["W"] @ second.arrays["H"], AFTER[:7], atol=0.12)
    assert codes(second) == ["reference_channels_differ", "missing_values"]


def test_the_references_baseline_is_part_of_what_is_fixed():
    first, second = apply(named(AFTER + 1000), named(BEFORE + 1000))

    np.testing.assert_array_equal(second.arrays["baseline"], first.arrays["baseline"])
    assert second.result.vaf == pytest.approx(first.result.vaf, abs=0.005)
    assert apply(named(AFTER + 50), named(BEFORE + 1000), baseline="subtract")[1].result.vaf > 0.99


def test_weights_that_do_not_suit_the_data_warn():
    assert codes(apply(named(np.roll(AFTER, 1, axis=0)))[1]) == ["reference_fits_poorly"]


@pytest.mark.parametrize(
    ("data", "earlier", "spec", "code", "cause"),
    [
        (named(AFTER), None, {"rank": 4}, "reference_mismatch", "3 components"),
        (named(AFTER), None, {"loss": "kl"}, "reference_mismatch", "least squares"),
        (AFTER, None, {}, "reference_mismatch", "rename"),
        (AFTER[:6], BEFORE, {}, "reference_mismatch", "no names"),
        (named(AFTER - 1), None, {}, "negative_values", "TA"),
        (named(AFTER * 0), None, {}, "nothing_to_fit", "zero"),
    ],
)
def test_a_reference_that_cannot_apply_names_the_cause(data, earlier, spec, code, cause):
    with pytest.raises(InputError, match=cause) as error:
        apply(data, earlier, **spec)
    assert error.value.code == code
