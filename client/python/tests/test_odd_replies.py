"""What a real daemon does not do on request, from a scripted server."""

import contextlib
import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

import grpc
import pytest
from support import MIB

import knaster
from knaster.v1.images_pb2 import DownloadBufferResponse, UploadBufferRequest, UploadBufferResponse

Script = Callable[[Iterator[bytes], Any], Iterator[bytes]]


@contextlib.contextmanager
def serving(script: Script) -> Iterator[knaster.Client]:
    handlers = dict.fromkeys(("UploadBuffer", "DownloadBuffer"), grpc.stream_stream_rpc_method_handler(script))
    server = grpc.server(
        ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("knaster.v1.ImageService", handlers)]
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with knaster.connect(f"127.0.0.1:{port}", attempts=3) as client:
            yield client
    finally:
        server.stop(None).wait()


def part(**fields: Any) -> bytes:
    return DownloadBufferResponse(**fields).SerializeToString()


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([], "cut off"),
        ([part(data=b"ab", framing={"more": True})], "cut off"),
        ([part(data=b"ab", framing={"column_bytes": {"data": 3}})], "announced 3 bytes of data but had 2"),
        ([part(data=b"ab", framing={"column_bytes": {"data": 1}})], "announced 1 bytes of data but had 2"),
        ([part(data=b"abc")[:-1]], "damaged"),
    ],
)
def test_a_broken_reply_is_data_loss(parts: list[bytes], message: str) -> None:
    with serving(lambda *_: iter(parts)) as client, pytest.raises(knaster.DataLossError, match=message):
        client.buffer("b").download()


@pytest.mark.parametrize("size", [2**60, 2**64 - 1])
def test_a_column_that_fits_in_no_memory_is_refused(size: int) -> None:
    reply = part(framing={"column_bytes": {"data": size}})
    with serving(lambda *_: iter([reply])) as client, pytest.raises(knaster.ResourceExhaustedError, match=str(size)):
        client.buffer("b").download()


def test_what_a_later_release_adds_is_passed_over() -> None:
    unknown_field = b"\x62\x02hi"
    reply = part(data=b"ab", image={"residence": 9}, framing={"column_bytes": {"new": 2}}) + unknown_field
    with serving(lambda *_: iter([reply])) as client:
        contents = client.buffer("b").download()
    assert (contents.data.tobytes(), contents.image.residence, contents.image.buffer) == (b"ab", "9", None)


def test_a_download_is_repeated_only_until_a_piece_is_handed_over() -> None:
    attempts = []

    def break_off(_: Iterator[bytes], context: Any) -> Iterator[bytes]:
        attempts.append(None)
        yield part(data=b"ab", framing={"more": True})
        context.abort(grpc.StatusCode.UNAVAILABLE, "gone")

    with serving(break_off) as client:
        with pytest.raises(ConnectionError):
            client.buffer("b").download()
        assert len(attempts) == 3
        with pytest.raises(ConnectionError):
            list(client.buffer("b").download_pieces())
        assert len(attempts) == 4


class RefusingOnce:
    def __init__(self, after_bytes: int) -> None:
        self._after_bytes = after_bytes
        self.requests: list[Any] = []

    def serve(self, parts: Iterator[bytes], context: Any) -> Iterator[bytes]:
        self.requests.append(UploadBufferRequest.FromString(next(parts)))
        data = bytearray()
        for request in map(UploadBufferRequest.FromString, parts):
            data += request.data
            if len(self.requests) == 1 and len(data) >= self._after_bytes:
                context.set_trailing_metadata([("grpc-retry-pushback-ms", "1")])
                context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "busy")
        self.requests[-1].data = bytes(data)
        yield UploadBufferResponse().SerializeToString()


def test_a_refused_stream_is_sent_again_whole_and_with_its_id() -> None:
    data, script = bytes(range(251)) * 200_000, RefusingOnce(after_bytes=1)
    with serving(script.serve) as client:
        client.upload_buffer("b", iter([data[:10], data[10:]]))
    first, second = script.requests
    assert second.data == data
    assert second.change.request_id == first.change.request_id != ""


def test_a_stream_that_was_read_too_far_is_not() -> None:
    script = RefusingOnce(after_bytes=33 * MIB)
    with serving(script.serve) as client, pytest.raises(knaster.ResourceExhaustedError) as refusal:
        client.upload_buffer("b", io.BytesIO(bytes(34 * MIB)))
    assert (len(script.requests), refusal.value.retry_after) == (1, 0.001)


def test_a_reset_at_the_deadline_is_the_deadline(monkeypatch: pytest.MonkeyPatch) -> None:
    # Only the SDK's clock moves, so the reset always comes before gRPC's own timer.
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr("knaster._retries.time", clock)

    def reset_at(seconds: float) -> Script:
        def reset(_: Iterator[bytes], context: Any) -> Iterator[bytes]:
            clock.monotonic = lambda: seconds
            context.cancel()
            return iter(())

        clock.monotonic = lambda: 0.0
        return reset

    for seconds, kind in ((599.99, knaster.DeadlineExceededError), (300, knaster.CancelledError)):
        with serving(reset_at(seconds)) as client, pytest.raises(kind):
            client.buffer("b").download(timeout=600)
