"""Programs as tables of nodes. `ProgramBuilder` writes them, and programs.proto lists the operands of every op."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._columns import to_array
from .._errors import InvalidArgumentError
from .info import ImageInfo, ImageResult, Result

DTYPES: dict[str, np.dtype[Any]] = {
    "u32": np.dtype(np.uint32),
    "i32": np.dtype(np.int32),
    "u64": np.dtype(np.uint64),
    "f32": np.dtype(np.float32),
    "bool": np.dtype(np.bool_),
}


def scalar_type(dtype: DTypeLike) -> str:
    """The language's name for a NumPy type, which may also be given as that name."""
    for name, known in DTYPES.items():
        if dtype == name if isinstance(dtype, str) and dtype in DTYPES else known == dtype:
            return name
    raise InvalidArgumentError(f"a program's types are uint32, int32, uint64, float32 and bool, not {dtype!r}")


def natural_type(value: object) -> str:
    """The type of a number that nothing else gives one."""
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, float):
        return "f32"
    if isinstance(value, int):
        return "i32" if value < 0 else "u32" if value < 2**32 else "u64"
    if isinstance(value, np.generic):
        return scalar_type(value.dtype)
    raise InvalidArgumentError(f"{value!r:.80} is not a number")


@dataclass(frozen=True, kw_only=True)
class Scalar:
    """One field is set."""

    u32: int | None = None
    i32: int | None = None
    u64: int | None = None
    f32: float | None = None
    boolean: bool | None = None


def to_scalar(value: object, kind: str, what: str) -> Scalar:
    array = to_array(value, DTYPES[kind], what)
    if array.ndim:
        raise InvalidArgumentError(f"{what} must be one number")
    return Scalar(**{"boolean" if kind == "bool" else kind: array.item()})


@dataclass(frozen=True)
class Size3:
    """An axis that is None is 1."""

    x: int | None = None
    y: int | None = None
    z: int | None = None


def to_size(size: int | tuple[int, ...] | Size3) -> Size3:
    if isinstance(size, Size3):
        return size
    axes = size if isinstance(size, (tuple, list)) else (size,)
    if len(axes) > 3:
        raise InvalidArgumentError(f"the size {size} has more than three axes")
    return Size3(*axes)


@dataclass(frozen=True, kw_only=True)
class BufferDeclaration:
    name: str
    type: str
    """`u32`, `i32`, `u64`, `f32` or `bool`."""
    access: str
    """`read_only`, `write_only`, `read_write` or `shared`."""
    length: int = 0


@dataclass(frozen=True, kw_only=True)
class ParameterDeclaration:
    name: str
    type: str


@dataclass(kw_only=True)
class Node:
    """An expression or a statement, which refers to others by their places in the program."""

    op: str
    """As in programs.proto, in lower case and without `OP_`."""
    operands: list[int] = field(default_factory=list)
    name: str = ""
    value: Scalar | None = None
    type: str = "unspecified"
    axis: int = 0
    body: list[int] = field(default_factory=list)
    else_body: list[int] = field(default_factory=list)


@dataclass(kw_only=True)
class Program:
    buffers: list[BufferDeclaration] = field(default_factory=list)
    parameters: list[ParameterDeclaration] = field(default_factory=list)
    workgroup_size: Size3 | None = None
    nodes: list[Node] = field(default_factory=list, repr=False)
    body: list[int] = field(default_factory=list, repr=False)


@dataclass(kw_only=True, eq=False)
class DownloadedProgram(Program, ImageResult):
    pass


@dataclass(kw_only=True, eq=False)
class CompileProgramResult(Result):
    digest: str
    cuda_source: str = field(repr=False)
    ptx: str = field(repr=False)
    kept: ImageInfo | None
