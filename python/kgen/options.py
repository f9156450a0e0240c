"""The options of a compile."""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import TypedDict

from ._library import c_string, fields, sized
from .cache import Cache, default_cache


class Options(TypedDict, total=False):
    """The keywords that `compile`, `emit` and `explain` share."""

    strict: bool  # Rounds after every op, and neither contracts nor rescales.
    tf32: bool  # Lets matrix instructions round f32 factors to TF32.
    untuned: bool  # Ignores the schedules that `kgen tune` stored.
    cache: Cache


class CompileOptions(ctypes.Structure):
    _fields_ = fields(
        struct_size=c_size_t,
        targets=c_char_p,
        emit=c_char_p,
        strict=c_int,
        schedule_seed=c_uint64,
        schedule_like=c_void_p,
        cache=c_void_p,
        progress=c_void_p,
        progress_context=c_void_p,
        tf32=c_int,
        untuned=c_int,
    )


def cache_of(options: Options) -> Cache:
    cache = options.get("cache", default_cache)
    if not isinstance(cache, Cache):
        raise TypeError(f"cache must be a kgen.Cache, such as Cache(mode='off'), not {cache!r}")
    return cache


def to_struct(options: Options, targets: str = "", emit: str = "") -> CompileOptions:
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(sorted(Options.__optional_keys__))
        raise TypeError(f"there is no option {min(unknown)!r}; there are: {known}")
    return sized(
        CompileOptions,
        targets=c_string(targets) or None,
        emit=c_string(emit) or None,
        strict=bool(options.get("strict")),
        tf32=bool(options.get("tf32")),
        untuned=bool(options.get("untuned")),
        cache=cache_of(options).handle,
    )
