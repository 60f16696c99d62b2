import os
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from sigfactor import devices
from sigfactor.threads import limit_threads
from tests.support.mock_gpu import MOCK_GPU

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# Hypothesis also draws on the constants of whichever of our modules happen to be loaded, which
# would make the examples depend on the order of the tests.
providers._get_local_constants = lambda: providers._local_constants

DATA = Path(os.environ.get("SIGFACTOR_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Tests run side by side, one to a core."""
    limit_threads(1)


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not DATA.is_dir():
        pytest.skip("the real recordings are missing: set SIGFACTOR_TEST_DATA to their folder")
    return DATA


@pytest.fixture
def on_gpu(monkeypatch):
    """Calls a function with every solver on the mock GPU, however small its work."""

    def call(function, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(devices, "find_gpu", lambda: MOCK_GPU)
            patch.setattr(devices, "_LEAST_OPERATIONS", 0)
            return function(*arguments, **options)

    return call
