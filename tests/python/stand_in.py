"""A small array library over the rig's CUDA, which speaks DLPack as the real ones do."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p

import numpy as np

cuda = ctypes.CDLL("libcuda.so.1")
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
NON_BLOCKING = 1
TENSOR_NAME, TABLE_NAME = b"dltensor", b"dlpack_exchange_api"  # A capsule borrows its name.


class Control(ctypes.Structure):
    _fields_ = (("set", c_void_p), ("inject", c_void_p), ("count", CFUNCTYPE(c_int64, c_char_p)))


cuda.rig_get_control.restype = POINTER(Control)


def count(name):
    return cuda.rig_get_control().contents.count(name.encode())


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def make(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


call("cuInit", 0)
call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", 0))
STREAM, OTHER_STREAM = (make("cuStreamCreate", NON_BLOCKING) for _ in range(2))


class Tensor(ctypes.Structure):
    """A DLManagedTensor, whose first 48 bytes are a DLTensor."""

    _fields_ = (
        ("data", c_void_p),
        ("place", c_int * 2),
        ("rank", c_int),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", POINTER(c_int64)),
        ("rest", c_void_p * 4),
    )


class Plain:
    """An f32 array whose upload is still pending on STREAM. It knows only DLPack 0."""

    def __init__(self, values, place=(2, 0)):
        self.values, self.place = np.array(values, np.float32), place
        self.size = c_size_t(self.values.nbytes)
        self.address = make("cuMemAlloc_v2", self.size)
        call("cuMemcpyHtoDAsync_v2", self.address, self.values.ctypes, self.size, STREAM)
        self.tensor = Tensor(
            self.address,
            place,
            self.values.ndim,
            (2, 32, 1, 0),
            self.values.ctypes.shape_as(c_int64),
        )

    def read(self, stream=STREAM):
        """Waits for that stream alone."""
        values = np.empty_like(self.values)
        call("cuMemcpyDtoHAsync_v2", values.ctypes, self.address, self.size, stream)
        call("cuStreamSynchronize", stream)
        return values.tolist()

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, stream=None):
        if self.place[0] == 2:
            assert stream, "the consumer must name its stream"
            event = make("cuEventCreate", 0)
            call("cuEventRecord", event, STREAM)
            call("cuStreamWaitEvent", c_void_p(None if stream == 1 else stream), event, 0)
        return new_capsule(byref(self.tensor), TENSOR_NAME, None)


@CFUNCTYPE(c_int, ctypes.py_object, c_void_p)
def describe(array, tensor):
    ctypes.memmove(tensor, byref(array.tensor), 48)
    return 0


@CFUNCTYPE(c_int, c_int, c_int, POINTER(c_void_p))
def current_stream(_type, _index, stream):
    stream[0] = STREAM
    return 0


VERSION_1 = 1
TABLE = (c_void_p * 7)(
    VERSION_1, *[None] * 4, *(ctypes.cast(f, c_void_p) for f in (describe, current_stream))
)


class Exchanging(Plain):
    """It tells its current stream through DLPack's table, as PyTorch's tensors do."""

    __dlpack_c_exchange_api__ = new_capsule(TABLE, TABLE_NAME, None)
