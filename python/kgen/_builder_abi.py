"""The enums, structs and prototypes of include/kgen/builder.h, for ctypes."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

from ._library import quick
from .errors import InvalidError
from .signature import DTYPES as _DTYPE_NAMES


def _numbered(first: int, names: str) -> dict[str, int]:
    return {name: first + i for i, name in enumerate(names.split())}


DTYPES = {name: i for i, name in enumerate(_DTYPE_NAMES)}
REDUCTIONS = _numbered(0, "sum prod max min any all mean argmax argmin")
GENERATORS = _numbered(0, "threefry philox")
# Under their names in .kir.
OPS = {
    **_numbered(
        0,
        """abs neg sign square not popcount clz floor ceil round round_even sqrt rsqrt cbrt exp
        expm1 log log1p logistic tanh sin cos tan erf erfc is_finite asin acos atan sinh cosh asinh
        acosh atanh erf_inv lgamma digamma bessel_i1e""",
    ),
    **_numbered(
        100,
        """add sub mul div rem floordiv mod pow atan2 maximum minimum and or xor shift_left
        shift_right_logical shift_right_arithmetic eq ne lt le gt ge next_after zeta polygamma""",
    ),
    **_numbered(200, "where fma clamp"),
}

# A kgen_value is a struct of one 64-bit integer, which every supported ABI passes as that integer.
Handle = ctypes.c_uint64
Handles, Sizes, Ints = POINTER(Handle), POINTER(c_int64), POINTER(c_int)


def look_up(table: dict[str, int], name: str, what: str) -> int:
    if name not in table:
        raise InvalidError(f"{name!r} is not {what}; those are {', '.join(table)}")
    return table[name]


def fitting(number: int, bits: int = 64) -> int:
    """ctypes would drop the high bits in silence."""
    if not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise OverflowError(f"{number} does not fit in {bits} bits")
    return number


def array(kind: Any, items: Sequence[int] | None, count: int | None = None) -> Any:
    """C reads `count` entries, if that is given, however many there are."""
    if items is None:
        return None
    if count is not None and len(items) != count:
        raise InvalidError(f"expected {count} entries, one for each axis, but got {len(items)}")
    if kind is not Handle:
        items = [fitting(item, 8 * ctypes.sizeof(kind)) for item in items]
    return (kind * len(items))(*items)


class Axes(ctypes.Structure):
    _fields_ = (("count", c_int), ("items", Ints))


def axes(items: Sequence[int]) -> Axes:
    return Axes(len(items), array(c_int, items))


def _options(*groups: tuple[Any, str]) -> Any:
    """A struct that starts with its own size."""
    fields = [(name, kind) for kind, names in groups for name in names.split()]
    struct = type(
        "Options", (ctypes.Structure,), {"_fields_": [("struct_size", c_size_t), *fields]}
    )
    return lambda *values: ctypes.pointer(struct(ctypes.sizeof(struct), *values))


gather_options = _options(
    (Axes, "offset collapsed map operand_batching indices_batching"),
    (c_int, "index_vector_dim"),
    (Sizes, "slice_sizes"),
)
scatter_options = _options(
    (Axes, "window inserted map input_batching indices_batching"),
    (c_int, "index_vector_dim"),
    (c_bool, "unique sorted"),
)
dot_options = _options((Axes, "lhs_batch rhs_batch lhs_contract rhs_contract"))
window = _options((Sizes, "size low high stride dilation input_dilation"))
convolution_options = _options(
    (c_char_p, "layout"), (c_void_p, "window"), (c_int64, "groups batch_groups")
)

Combiner = ctypes.CFUNCTYPE(None, c_void_p, Handles, Handles, Handles, c_void_p)
Comparator = ctypes.CFUNCTYPE(Handle, c_void_p, Handles, Handles, c_void_p)
Condition = ctypes.CFUNCTYPE(Handle, c_void_p, Handles, c_void_p)
Body = ctypes.CFUNCTYPE(None, c_void_p, Handles, Handles, c_void_p)
Branch = ctypes.CFUNCTYPE(None, c_void_p, c_int, Handles, c_void_p)

_TYPES: dict[str, Any] = {"-": None, "v": Handle, "i": c_int, "n": c_int64, "u": c_uint32}
_TYPES |= {"d": c_double, "b": c_bool, "s": c_char_p, "a": Axes, "p": c_void_p}

# The result, then the parameters that follow the builder.
_PROTOTYPES = """
    builder_release -  builder_status i  builder_finish ip  builder_locate -uu
    dimension nsnnn  size_apply ninn  value_dtype iv  value_rank iv  value_length nvi
    argument vsiip  result -sv  result_in_place -svv
    float vd  int vn  size_value vn  constant viipp  iota viipi
    unary viv  binary vivv  ternary vivvv  convert vvi  bitcast vvi
    reshape vvip  broadcast vvipp  transpose vvp  reverse vvi  slice vvinnn  pad vvvppp
    concatenate vipi  take vvvi  gather vvvp  windows vvinnn
    reduce vivab  reduce_with -ippappp  cumulative vivib  scan_with -ippibppp
    matmul vvvi  einsum vsvvi  dot vvvpi  convolve vvvpi
    pool vivp  pool_with -ipppppp  select_and_scatter vvvvpppp
    sort vvib  argsort vvib  sort_with -ipippp  top_k vvnp
    put vvvvi  accumulate vivvvi  scatter -ipvppppp  dynamic_slice vvpp  update vvvp
    reduce_precision vvii  random_bits vipiip  while -ippppp  case -vippip
"""


@functools.cache
def functions() -> dict[str, Any]:
    """By name, without "kgen_"."""
    words = _PROTOTYPES.split()
    found = {"builder_create": quick("kgen_builder_create", c_void_p, c_char_p)}
    for name, letters in zip(words[::2], words[1::2], strict=True):
        result, *parameters = (_TYPES[letter] for letter in letters)
        found[name] = quick(f"kgen_{name}", result, c_void_p, *parameters)
    return found
