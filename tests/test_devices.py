import sys
from dataclasses import replace

import pytest

from sigfactor import devices
from sigfactor.errors import InputError
from tests.support.mock_gpu import MOCK_GPU


def test_the_gpu_is_off_by_default(monkeypatch):
    monkeypatch.delenv("SIGFACTOR_DEVICE", raising=False)
    assert devices.gpu_for(1e12, 1) is None


def test_only_work_that_is_large_and_fits_gets_the_gpu(monkeypatch):
    gpu = replace(MOCK_GPU, free_bytes=lambda: 1000)
    monkeypatch.setattr(devices, "find_gpu", lambda: gpu)
    with devices.noting_gpus() as used:
        assert devices.gpu_for(1e4, 1) is None
        assert devices.gpu_for(1e12, 1001) is None
        assert used == []
        assert devices.gpu_for(1e12, 1000) is gpu
    assert used == ["Mock GPU"]


def test_asking_for_a_gpu_without_cupy_names_the_remedy(monkeypatch):
    monkeypatch.setenv("SIGFACTOR_DEVICE", "gpu")
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(InputError, match="gpu extra"):
        devices.find_gpu()
