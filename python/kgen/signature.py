"""What a program takes and gives."""

from dataclasses import dataclass

# In the order of kgen_dtype.
DTYPES = ("i1", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64")


@dataclass(frozen=True)
class Dimension:
    """A size chosen at the call: a multiple of `multiple`, from `min` to `max` inclusive."""

    name: str
    min: int
    max: int
    multiple: int


@dataclass(frozen=True)
class Port:
    """An argument or a result. A size is a number, a dimension's name, or None for a formula."""

    name: str
    dtype: str
    shape: tuple[int | str | None, ...]
    replaces: str | None = None  # The argument whose memory a result may take over.

    def __str__(self) -> str:
        sizes = ", ".join("?" if size is None else str(size) for size in self.shape)
        shape = f"[{sizes}]" if self.shape else ""
        replaces = f" replaces {self.replaces}" if self.replaces else ""
        return f"{self.name}: {self.dtype}{shape}{replaces}"


@dataclass(frozen=True)
class Signature:
    name: str
    arguments: tuple[Port, ...]
    results: tuple[Port, ...]
    dimensions: tuple[Dimension, ...]

    def __str__(self) -> str:
        arguments, results = (", ".join(map(str, each)) for each in (self.arguments, self.results))
        return f"{self.name}({arguments}) -> ({results})"
