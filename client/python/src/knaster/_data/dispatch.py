"""The steps and the buffers of a dispatch. docs/programs.md gives the rules."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._columns import as_bytes, as_list, to_array
from .._errors import DataLossError, InvalidArgumentError
from .._options import ImageChange, check_options, retention_fields
from .._wire.decoding import column, decode, decode_message
from .._wire.joining import Reply
from .info import ImageInfo, Result
from .named import Named, name_of
from .programs import DTYPES, Program, Scalar, Size3, natural_type, to_scalar, to_size

ProgramSource: TypeAlias = Program | Named | str
"""A program, or the handle or the name of one that the daemon keeps."""


def program_fields(program: ProgramSource) -> dict[str, Any]:
    return {"definition": program} if isinstance(program, Program) else {"image": name_of(program, "a program")}


@dataclass(frozen=True)
class DispatchStep:
    program: ProgramSource
    parameters: Mapping[str, float | np.generic] = field(default_factory=dict)
    """A NumPy scalar keeps its type. Any other number gets the declared one, which only a `Program` tells."""
    _: KW_ONLY
    bindings: Mapping[str, str] = field(default_factory=dict)
    """From the program's names for buffers to those of the dispatch, where they differ."""
    grid: int | tuple[int, ...] | Size3 | None = None
    """In workgroups. By default each element of the first output gets an invocation."""


@dataclass(frozen=True)
class Zeros:
    """A buffer that starts as zeros, of `dtype` or else of the type that the program declares."""

    length: int
    dtype: DTypeLike | None = None


@dataclass(frozen=True)
class ImageColumn:
    """A column of a graph, an e-graph or regions, which programs may read."""

    image: str
    column: str


BufferSource: TypeAlias = ArrayLike | Zeros | ImageColumn | Named
"""An array, bytes, zeros, a column, or the handle or the name of a buffer image."""


@dataclass(kw_only=True, eq=False)
class DispatchOutput:
    data: NDArray[Any] | None
    """If it was downloaded: of the declared type if the program was sent, else of the source's, else uint8."""
    kept: ImageInfo | None


@dataclass(kw_only=True, eq=False)
class DispatchResult(Result):
    """`result["y"]` is a buffer that was downloaded."""

    outputs: dict[str, DispatchOutput]
    passes: int
    converged: bool

    def __getitem__(self, name: str) -> NDArray[Any]:
        data = self.outputs[name].data if name in self.outputs else None
        if data is None:
            raise KeyError(f"{name} was not among the buffers to download")
        return data


class DispatchPlan:
    """Makes the request's steps and buffers, and remembers their types for the reply."""

    def __init__(self, steps: DispatchStep | ProgramSource | Iterable[DispatchStep | ProgramSource]) -> None:
        self._steps = [step if isinstance(step, DispatchStep) else DispatchStep(step) for step in as_list(steps)]
        self._data: list[memoryview] = []
        declared: dict[str, set[str]] = {}
        for step in self._steps:
            for buffer in step.program.buffers if isinstance(step.program, Program) else ():
                if buffer.access != "shared" and buffer.type in DTYPES:
                    declared.setdefault(step.bindings.get(buffer.name, buffer.name), set()).add(buffer.type)
        self._dtypes = {name: DTYPES[kinds.pop()] for name, kinds in declared.items() if len(kinds) == 1}

    def fields(
        self,
        buffers: Mapping[str, BufferSource],
        download: str | Sequence[str],
        keep: Mapping[str, str],
        changes: Mapping[str, ImageChange],
    ) -> dict[str, Any]:
        downloads = [download] if isinstance(download, str) else list(download)
        for name in [*downloads, *keep, *changes]:
            if name not in buffers:
                raise InvalidArgumentError(f"{name!r} is not among the buffers, which are {', '.join(buffers)}")
        entries = []
        for name, source in buffers.items():
            change = changes.get(name, {})
            check_options(change, ImageChange)
            entries.append(
                {
                    "name": name,
                    **self._source(name, source),
                    "download": name in downloads,
                    "keep": keep.get(name),
                    "expected_version": change.get("expected_version"),
                    "retention": retention_fields(change),
                    "replace": change.get("replace"),
                }
            )
        return {"buffers": entries, "data": self._data, "steps": [_step_fields(step) for step in self._steps]}

    def may_change(self, buffers: Mapping[str, BufferSource]) -> bool:
        """Whether a step may write to a buffer image. Of a kept program, that is not known."""
        resident = {name for name, source in buffers.items() if isinstance(source, (Named, str))}
        for step in self._steps:
            written = resident
            if isinstance(step.program, Program):
                outputs = (b.name for b in step.program.buffers if b.access not in ("read_only", "shared"))
                written = {step.bindings.get(name, name) for name in outputs}
            if written & resident:
                return True
        return False

    def _source(self, name: str, source: Any) -> dict[str, Any]:
        if isinstance(source, (Named, str)):
            return {"resident": name_of(source, "a buffer")}
        if isinstance(source, ImageColumn):
            return {"column": source}
        if isinstance(source, Zeros):
            dtype = self._declared(name) if source.dtype is None else np.dtype(source.dtype)
            self._dtypes.setdefault(name, dtype)
            return {"zero_bytes": int(source.length) * dtype.itemsize}
        if isinstance(source, (bytes, bytearray, memoryview)):
            array = np.asarray(memoryview(source))
        elif hasattr(source, "__array__") and name not in self._dtypes:
            array = np.asarray(source)
            dtype = array.dtype.newbyteorder("=")
            # The daemon sees only bytes, and would take NumPy's default types for pairs of narrower ones.
            if dtype != np.uint8 and dtype not in DTYPES.values():
                raise InvalidArgumentError(f"the buffer {name!r} is {dtype}; convert it to its program's type")
            self._dtypes[name] = dtype
        else:
            array = to_array(source, self._declared(name), name)
        self._data.append(as_bytes(array))
        return {"inline_bytes": array.nbytes}

    def _declared(self, name: str) -> np.dtype[Any]:
        if name not in self._dtypes:
            raise InvalidArgumentError(
                f"no program that is sent tells the type of the buffer {name!r}; give it a dtype"
            )
        return self._dtypes[name]

    def result(self, reply: Reply) -> DispatchResult:
        rest = column(reply.columns, "data", np.uint8)
        outputs = {}
        for output in reply.message.outputs:
            data = None
            if output.HasField("downloaded_bytes"):
                if output.downloaded_bytes > len(rest):
                    raise DataLossError(f"the reply lacks some bytes of the buffer {output.name!r}")
                data, rest = rest[: output.downloaded_bytes], rest[output.downloaded_bytes :]
                # A length that is no multiple of the type's leaves it as bytes.
                with contextlib.suppress(ValueError):
                    data = np.require(data.view(self._dtypes.get(output.name, np.uint8)), requirements="A")
            kept = decode_message(ImageInfo, output.kept) if output.HasField("kept") else None
            outputs[output.name] = DispatchOutput(data=data, kept=kept)
        return decode(DispatchResult, reply, outputs=outputs)


def _step_fields(step: DispatchStep) -> dict[str, Any]:
    declared = {p.name: p.type for p in step.program.parameters} if isinstance(step.program, Program) else {}

    def scalar(name: str, value: object) -> Scalar:
        is_typed = isinstance(value, np.generic) and value.dtype in DTYPES.values()
        kind = declared[name] if not is_typed and declared.get(name) in DTYPES else natural_type(value)
        return to_scalar(value, kind, f"the parameter {name}")

    return {
        "program": program_fields(step.program),
        "bindings": step.bindings,
        "parameters": {name: scalar(name, value) for name, value in step.parameters.items()},
        "grid": None if step.grid is None else to_size(step.grid),
    }
