"""A device on NumPy that is as strict as CuPy about where an array lives."""

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from sigfactor.devices import Device


def _unwrapped(value):
    if isinstance(value, DeviceArray):
        return value.values
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("a host array met a device array")
    if isinstance(value, list | tuple):
        return type(value)(map(_unwrapped, value))
    return value


def _wrapped(value):
    if isinstance(value, np.ndarray | np.generic):
        return DeviceArray(np.asarray(value))
    if isinstance(value, list | tuple):
        return tuple(map(_wrapped, value))
    return value


def _on_device(member):
    if not callable(member) or isinstance(member, type):
        return _wrapped(member)

    def call(*arguments, **options):
        options = {name: _unwrapped(value) for name, value in options.items()}
        return _wrapped(member(*_unwrapped(arguments), **options))

    return call


def _index(key):
    """CuPy takes host arrays as indices too."""
    if isinstance(key, tuple):
        return tuple(map(_index, key))
    return key.values if isinstance(key, DeviceArray) else key


class DeviceArray(NDArrayOperatorsMixin):
    def __init__(self, values):
        self.values = values

    def __array__(self, *_, **__):
        raise TypeError("a device array was taken for a host array")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _on_device(getattr(ufunc, method))(*inputs, **options)

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return _on_device(getattr(self.values, name))

    def __getitem__(self, key):
        return _wrapped(self.values[_index(key)])

    def __setitem__(self, key, value):
        self.values[_index(key)] = _unwrapped(value)

    def __len__(self):
        return len(self.values)

    def __float__(self):
        return float(self.values)

    def __bool__(self):
        return bool(self.values)


class _Library:
    def __getattr__(self, name):
        return _on_device(getattr(np, name))

    @staticmethod
    def asarray(array, dtype=None, order=None):
        if isinstance(array, DeviceArray):
            return DeviceArray(np.asarray(array.values, dtype, order))
        return DeviceArray(np.array(array, dtype, order=order))


MOCK_GPU = Device(
    "Mock GPU", _Library(), lambda array: array.values.copy(), lambda code: code, lambda: 2**40
)
