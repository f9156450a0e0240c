"""kgen compiles tensor programs into fused kernels, and runs them over your arrays.

softmax = kgen.compile("softmax.kir")
y = softmax(x)  # x is NumPy's, PyTorch's or JAX's, and so is y.
"""

from ._core import __version__
from ._kinds import put
from .array import Array
from .builder import Builder, Size, Value, Window
from .cache import Cache, default_cache
from .device import Device, DeviceInfo, devices, empty_cache, open_device
from .errors import (
    CacheWarning,
    DeviceError,
    Error,
    FileError,
    InternalError,
    InvalidError,
    LimitError,
    OutOfMemoryError,
    UnavailableError,
    UnsupportedError,
)
from .graph import Graph
from .options import Options
from .program import Program, compile, load
from .report import Report
from .signature import Dimension, Port, Signature

__all__ = [
    "Array",
    "Builder",
    "Cache",
    "CacheWarning",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Dimension",
    "Error",
    "FileError",
    "Graph",
    "InternalError",
    "InvalidError",
    "LimitError",
    "Options",
    "OutOfMemoryError",
    "Port",
    "Program",
    "Report",
    "Signature",
    "Size",
    "UnavailableError",
    "UnsupportedError",
    "Value",
    "Window",
    "__version__",
    "compile",
    "default_cache",
    "devices",
    "empty_cache",
    "load",
    "open_device",
    "put",
]
