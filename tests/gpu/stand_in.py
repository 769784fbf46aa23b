"""A stand-in for CuPy on the host, so that code written for a GPU is exercised without one.

It is as strict as CuPy where it matters: its arrays neither mix with NumPy's nor turn into them.
It shows nothing about the CUDA loops themselves, which the NumPy engine replaces.
"""

from types import ModuleType, SimpleNamespace

import numpy as np
import scipy.linalg
from numpy.lib.mixins import NDArrayOperatorsMixin

from riesz.engines import numpy_engine

NOT_IN_CUPY = {"block", "geomspace", "insert", "nanquantile", "spacing", "unstack", "vecdot"}


def to_numpy(value, strict=True):
    if isinstance(value, DeviceArray):
        return value.held
    if type(value) in (list, tuple):
        return type(value)(to_numpy(each, strict) for each in value)
    if strict and isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("A NumPy array met an array on the device.")
    return value


def from_numpy(value):
    if isinstance(value, np.ndarray | np.generic):
        return DeviceArray(np.asarray(value))
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(from_numpy, value))
    return value


def on_device(function, strict=True):
    def call(*args, **kwargs):
        kwargs = {name: to_numpy(value, strict) for name, value in kwargs.items()}
        return from_numpy(function(*to_numpy(args, strict), **kwargs))

    return call


class DeviceArray(NDArrayOperatorsMixin):
    __cuda_array_interface__ = None

    def __init__(self, held):
        self.held = held

    def __array__(self, *_, **__):
        raise TypeError("An array on the device was turned into a NumPy array.")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        return on_device(getattr(ufunc, method))(*args, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        if function.__name__ in NOT_IN_CUPY:
            return NotImplemented
        return on_device(function)(*args, **kwargs)

    def __getattr__(self, name):
        if name.startswith("_") or name in ("held", "ctypes"):
            raise AttributeError(name)
        value = getattr(self.held, name)
        return on_device(value) if callable(value) else from_numpy(value)

    def __getitem__(self, index):
        return from_numpy(self.held[to_numpy(index, strict=False)])

    def __setitem__(self, index, value):
        self.held[to_numpy(index, strict=False)] = to_numpy(value)

    def get(self):
        return self.held.copy()

    def __len__(self):
        return len(self.held)

    def __iter__(self):
        return map(from_numpy, self.held)

    def __bool__(self):
        return bool(self.held)

    def __float__(self):
        return float(self.held)

    def __int__(self):
        return int(self.held)


class Module(ModuleType):
    def __getattr__(self, name):
        if name.startswith("_") or name in NOT_IN_CUPY:
            raise AttributeError(name)
        value = getattr(np.linalg if self.__name__ == "linalg" else np, name)
        if callable(value) and not isinstance(value, type):
            return on_device(value, strict=name not in ("asarray", "array"))
        return value


def modules():
    """What to put in `sys.modules`."""
    cupy = Module("cupy")
    cupy.linalg, cupy.ndarray = Module("linalg"), DeviceArray
    cupy.asnumpy = lambda array: np.array(to_numpy(array, strict=False))
    device = SimpleNamespace(mem_info=(2**33, 2**33))
    cupy.cuda = SimpleNamespace(
        runtime=SimpleNamespace(CUDARuntimeError=MemoryError), Device=lambda: device
    )
    loops = {name: on_device(getattr(numpy_engine, name)) for name in ("matrix", "product")}
    return {
        "cupy": cupy,
        "cupyx.scipy.linalg": SimpleNamespace(
            solve_triangular=on_device(scipy.linalg.solve_triangular)
        ),
        "riesz.engines.cuda_engine": SimpleNamespace(**loops),
    }
