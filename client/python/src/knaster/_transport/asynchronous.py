"""gRPC for asyncio."""

import asyncio
import contextlib
import threading
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple, TypeAlias, TypeVar

import grpc

from .._errors import CancelledError, KnasterError
from .._options import Cancellation
from .._settings import Endpoint
from .shared import BytesLike, Headers, check_process, closed_error, error_of, is_forked, piece_of, read_pieces

Result = TypeVar("Result")
Source: TypeAlias = BytesLike | BinaryIO | Iterable[BytesLike] | AsyncIterable[BytesLike]

_STATUS_POLLS = 200
_STATUS_POLL_SECONDS = 0.005


async def pieces(stream: Any) -> AsyncIterator[memoryview]:
    if isinstance(stream, AsyncIterable):
        async for piece in stream:
            yield piece_of(piece)
    else:
        # A file may block.
        source = read_pieces(stream)
        while (view := await asyncio.to_thread(next, source, None)) is not None:
            yield view


class Channel:
    """gRPC binds a channel to an event loop, so each loop gets its own on first use."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._lock = threading.Lock()
        self._channels: dict[asyncio.AbstractEventLoop, grpc.aio.Channel] = {}
        self._closed = False

    def start(self, path: str, headers: Headers, timeout: float | None, whole: bytes | None) -> "Stream":
        """Sends the request if it is `whole`."""
        check_process()
        loop = asyncio.get_running_loop()
        with self._lock:
            if self._closed:
                raise closed_error()
            if loop not in self._channels:
                self._channels = {other: old for other, old in self._channels.items() if not other.is_closed()}
                self._channels[loop] = self._open()
            channel: Any = self._channels[loop]
        if whole is None:
            call = channel.stream_stream(path)(timeout=timeout, metadata=headers)
        else:
            call = channel.unary_stream(path)(whole, timeout=timeout, metadata=headers)
        return Stream(call, self)

    def _open(self) -> grpc.aio.Channel:
        endpoint = self.endpoint
        if endpoint.credentials is None:
            return grpc.aio.insecure_channel(endpoint.target, endpoint.options)
        return grpc.aio.secure_channel(endpoint.target, endpoint.credentials, endpoint.options)

    async def close(self) -> None:
        if is_forked():
            return
        with self._lock:
            self._closed = True
            channel = self._channels.get(asyncio.get_running_loop())
            self._channels = {}
        if channel is not None:
            await channel.close(None)


class _Status(NamedTuple):
    code: grpc.StatusCode
    details: str
    trailers: Any

    @staticmethod
    def of(ended_call: Any) -> "_Status":
        return _Status(
            *map(_without_waiting, (ended_call.code(), ended_call.details(), ended_call.trailing_metadata()))
        )

    def is_invented(self) -> bool:
        """When a write meets the end of its call, grpcio sets a status of its own, before the real one or over it."""
        return self.code == grpc.StatusCode.INTERNAL and not self.trailers


def _without_waiting(coroutine: Coroutine[Any, Any, Any]) -> Any:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("a call that has ended knows its status")


class Stream:
    def __init__(self, call: Any, channel: Channel) -> None:
        self._call = call
        self._channel = channel
        self._cancelled = False
        statuses: list[_Status] = []
        call.add_done_callback(lambda ended: statuses.append(_Status.of(ended)))
        self._statuses = statuses

    async def write(self, part: bytes) -> bool:
        """False when the call has ended, and `read` will say why."""
        return await self._send(self._call.write(part))

    async def end_writes(self) -> None:
        await self._send(self._call.done_writing())

    async def _send(self, operation: Awaitable[None]) -> bool:
        try:
            with self._telling_cancellations_apart():
                await operation
        except (grpc.RpcError, grpc.aio.InternalError, asyncio.InvalidStateError):
            return False
        return True

    async def read(self) -> bytes | KnasterError | None:
        """The next part, or the call's error, or None at the end of a call that went well."""
        try:
            with self._telling_cancellations_apart():
                part = await self._call.read()
        except grpc.RpcError:
            return error_of(*await self._real_status(), self._channel.endpoint.address)
        return part if isinstance(part, bytes) else None

    async def _real_status(self) -> _Status:
        for _ in range(_STATUS_POLLS):
            for status in (*self._statuses, _Status.of(self._call)):
                if not status.is_invented():
                    return status
            await asyncio.sleep(_STATUS_POLL_SECONDS)
        return _Status.of(self._call)

    @contextlib.contextmanager
    def _telling_cancellations_apart(self) -> Iterator[None]:
        """grpcio reports a cancelled call as if the task had been cancelled."""
        try:
            yield
        except asyncio.CancelledError:
            task = asyncio.current_task()
            # Python 3.10 cannot tell whether the task was cancelled as well.
            if (self._cancelled or self._channel._closed) and not getattr(task, "cancelling", int)():
                raise CancelledError("the call was cancelled") from None
            raise

    def _cancel(self) -> None:
        self._cancelled = True
        self._call.cancel()

    @contextlib.contextmanager
    def ending_with(self, cancellation: Cancellation) -> Iterator[None]:
        """Cancels the call on request, and when the block is left early, as by the task's cancellation."""
        try:
            with cancellation._doing(_in_this_loop(self._cancel)):
                yield
        finally:
            self._call.cancel()


def _in_this_loop(action: Callable[[], object]) -> Callable[[], object]:
    loop = asyncio.get_running_loop()
    return lambda: loop.is_closed() or loop.call_soon_threadsafe(action)


async def sleep(seconds: float, cancellation: Cancellation) -> None:
    woken = asyncio.Event()
    timer = asyncio.get_running_loop().call_later(seconds, woken.set)
    try:
        with cancellation._doing(_in_this_loop(woken.set)):
            await woken.wait()
    finally:
        timer.cancel()


async def run_blocking(work: Callable[[], Result]) -> Result:
    return await asyncio.to_thread(work)


def call_if_blocking(call: Callable[[], Awaitable[Result]]) -> Result | None:
    """For hooks that cannot wait, such as a notebook's."""
    return None
