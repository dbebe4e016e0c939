"""What both transports need."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeAlias

import grpc
import numpy as np
from numpy.typing import NDArray

from .._columns import as_bytes
from .._errors import BY_CODE, FailedPreconditionError, InvalidArgumentError, KnasterError, UnavailableError
from .._wire.splitting import PART_BYTES


class _HasArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


BytesLike: TypeAlias = bytes | bytearray | memoryview | _HasArray
Headers: TypeAlias = tuple[tuple[str, str], ...]

_first_process: int | None = None


def check_process() -> None:
    """Comes before each call. gRPC's threads and locks do not survive a fork, and a call in the child may hang."""
    global _first_process
    _first_process = _first_process or os.getpid()
    if _first_process != os.getpid():
        raise FailedPreconditionError(
            "this process was forked from one that had made calls, which gRPC does not survive; start it with "
            'multiprocessing.get_context("spawn") or "forkserver", and connect to the client\'s address there'
        )


def is_forked() -> bool:
    return _first_process not in (None, os.getpid())


def closed_error() -> KnasterError:
    return FailedPreconditionError("the client is closed")


def error_of(code: grpc.StatusCode, details: str | None, trailers: Any, address: str) -> KnasterError:
    kind = BY_CODE.get(code.name, KnasterError)
    error = kind(f"knasterd at {address} is unavailable: {details}" if kind is UnavailableError else details or "")
    for name, value in trailers or ():
        if name == "x-request-id":
            error.request_id = value
        elif name == "grpc-retry-pushback-ms" and value.isdecimal():
            error.retry_after = int(value) / 1000
    return error


def view_of(data: Any) -> memoryview | None:
    """The bytes of an array or of anything with the buffer protocol, and None for anything else."""
    if isinstance(data, str):
        raise InvalidArgumentError("the data is text; encode it, or open the file that it names in binary mode")
    if hasattr(data, "__array__"):
        return as_bytes(np.asarray(data))
    try:
        return as_bytes(np.asarray(memoryview(data)))
    except TypeError:
        return None


def piece_of(data: object) -> memoryview:
    view = view_of(data)
    if view is None:
        raise InvalidArgumentError(
            f"a stream must give bytes or arrays, not {type(data).__name__}; numbers need a dtype"
        )
    return view


def read_pieces(stream: Any) -> Iterator[memoryview]:
    if hasattr(stream, "read"):
        while piece := stream.read(PART_BYTES):
            yield piece_of(piece)
    elif isinstance(stream, Iterable):
        yield from map(piece_of, stream)
    else:
        raise InvalidArgumentError(f"the data must be bytes, an array, an open file or an iterable, not {stream!r:.80}")
