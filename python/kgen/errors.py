"""The exceptions, one for each way in which the library fails."""


class Error(Exception):
    """A failure in kgen. `line` and `column` place it in the source, from 1; 0 means nowhere."""

    line = 0
    column = 0


class InvalidError(Error, ValueError):
    """A wrong program, bundle, option or array."""


class UnsupportedError(Error, NotImplementedError):
    """Valid, but outside what kgen implements."""


class LimitError(Error, ValueError):
    """Past one of kgen's stated limits."""


class OutOfMemoryError(Error, MemoryError):
    """On the host or on a device."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class UnavailableError(Error, RuntimeError):
    """A device, a driver or the compile worker is missing."""


class DeviceError(Error, RuntimeError):
    """A driver reported a failure."""


class InternalError(Error, RuntimeError):
    """A fault in kgen itself."""


class CacheWarning(RuntimeWarning):
    """The cache could not keep something, which will be compiled again."""


_BY_STATUS: dict[int, type[Error]] = {
    1: InvalidError,
    2: UnsupportedError,
    3: LimitError,
    4: OutOfMemoryError,
    5: FileError,
    6: UnavailableError,
    7: DeviceError,
    8: InternalError,
}


def from_status(status: int, message: bytes) -> Error:
    """The exception for a kgen_status."""
    return _BY_STATUS.get(status, Error)(message.decode(errors="replace"))
