"""What `torch.compile(..., options={...})` may set."""

import dataclasses
import os
from collections.abc import Mapping

import torch


@dataclasses.dataclass(frozen=True)
class Options:
    strict: bool = False
    """Round after every op, and neither contract nor rescale."""
    tf32: bool = False
    """Let GPUs round f32 factors to TF32. The default follows PyTorch's setting."""
    fallback: bool = True
    """Run an op that kgen lacks in PyTorch. Otherwise it is an error."""
    eager_random: bool = False
    """Leave random ops to PyTorch, so that they draw what eager draws."""
    dump: str | os.PathLike[str] | None = None
    """A folder for each graph's .kir files and the Python that calls them."""

    @staticmethod
    def parse(given: Mapping[str, object]) -> "Options":
        known = [field.name for field in dataclasses.fields(Options)]
        for name, value in given.items():
            if name not in known:
                raise ValueError(f"kgen has no option {name!r}; it has {', '.join(known)}")
            if name == "dump" and not isinstance(value, str | os.PathLike | None):
                raise TypeError(f"kgen's option 'dump' is a folder, not {value!r}")
            if name != "dump" and not isinstance(value, bool):
                raise TypeError(f"kgen's option {name!r} is True or False, not {value!r}")
        tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
        return Options(**{"tf32": tf32, **given})
