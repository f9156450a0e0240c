"""Finding the process's OpenMP runtime, for extension/openmp.c."""

import ctypes
import os
from ctypes import c_void_p

from .errors import UnavailableError

_NAMES = ("GOMP_parallel", "omp_get_thread_num", "omp_get_num_threads")
_entry_points = (c_void_p * len(_NAMES))()


def find() -> int:
    """The address of its entry points, which lasts as long as the process."""
    if not any(_entry_points):
        process = ctypes.CDLL(None)
        if not all(hasattr(process, name) for name in _NAMES):
            raise UnavailableError("no OpenMP runtime is loaded; import the library that has one")
        _entry_points[:] = [ctypes.cast(process[name], c_void_p) for name in _NAMES]
    return ctypes.addressof(_entry_points)


def _run_serially() -> None:
    """GCC's runtime hangs in the child of a process that has used it."""
    _entry_points[0] = None


os.register_at_fork(after_in_child=_run_serially)
