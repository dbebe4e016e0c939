"""gRPC for threads."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, TypeAlias, TypeVar

import grpc

from .._errors import KnasterError
from .._options import Cancellation
from .._settings import Endpoint
from .shared import BytesLike, Headers, check_process, closed_error, error_of, is_forked, read_pieces

Result = TypeVar("Result")
Source: TypeAlias = BytesLike | BinaryIO | Iterable[BytesLike]

pieces = read_pieces


class Channel:
    """Opens on first use, so that a process may still fork after it has made a client."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._lock = threading.Lock()
        self._channel: Any = None
        self._closed = False

    def start(self, path: str, headers: Headers, timeout: float | None, whole: bytes | None) -> "Stream":
        """Sends the request if it is `whole`, which saves the thread that gRPC starts for a stream."""
        check_process()
        with self._lock:
            if self._closed:
                raise closed_error()
            self._channel = self._channel or self._open()
            outbox = _Outbox()
            if whole is None:
                call = self._channel.stream_stream(path)(outbox.parts(), timeout=timeout, metadata=headers)
                call.add_done_callback(lambda _: outbox.close())
            else:
                call = self._channel.unary_stream(path)(whole, timeout=timeout, metadata=headers)
        return Stream(call, outbox, self.endpoint.address)

    def _open(self) -> grpc.Channel:
        endpoint = self.endpoint
        if endpoint.credentials is None:
            return grpc.insecure_channel(endpoint.target, endpoint.options)
        return grpc.secure_channel(endpoint.target, endpoint.credentials, endpoint.options)

    def close(self) -> None:
        if is_forked():
            return
        with self._lock:
            self._closed = True
        if self._channel is not None:
            self._channel.close()


class _Outbox:
    """Hands parts to gRPC's sending thread, so that the caller's streams and callbacks run on its own."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._part: bytes | None = None
        self._closed = False

    def put(self, part: bytes) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._part is None or self._closed)
            if self._closed:
                return False
            self._part = part
            self._changed.notify_all()
            return True

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def parts(self) -> Iterator[bytes]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._part is not None or self._closed)
                part, self._part = self._part, None
                self._changed.notify_all()
            if part is None:
                return
            yield part


class Stream:
    def __init__(self, call: Any, outbox: _Outbox, address: str) -> None:
        self._call = call
        self._outbox = outbox
        self._address = address

    def write(self, part: bytes) -> bool:
        """False when the call has ended, and `read` will say why."""
        return self._outbox.put(part)

    def end_writes(self) -> None:
        self._outbox.close()

    def read(self) -> bytes | KnasterError | None:
        """The next part, or the call's error, or None at the end of a call that went well."""
        try:
            part: bytes | None = next(self._call, None)
        except grpc.RpcError:
            call = self._call
            return error_of(call.code(), call.details(), call.trailing_metadata(), self._address)
        return part

    @contextlib.contextmanager
    def ending_with(self, cancellation: Cancellation) -> Iterator[None]:
        """Cancels the call on request, and when the block is left early, as by Ctrl-C."""
        try:
            with cancellation._doing(self._call.cancel):
                yield
        finally:
            self._call.cancel()
            self._outbox.close()


def sleep(seconds: float, cancellation: Cancellation) -> None:
    woken = threading.Event()
    with cancellation._doing(woken.set):
        woken.wait(seconds)


def run_blocking(work: Callable[[], Result]) -> Result:
    return work()


def call_if_blocking(call: Callable[[], Result]) -> Result | None:
    """For hooks that cannot wait, such as a notebook's."""
    return call()
