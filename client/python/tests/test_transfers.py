"""Splitting and joining, streams, and progress."""

import array
import io
import sys
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import ENDLESS, MIB, wait_until

import knaster


def random_bytes(size: int) -> bytes:
    return np.random.default_rng(size).bytes(size)


@pytest.mark.parametrize("size", [0, 1, 127, 128, MIB - 60, MIB - 1, MIB, MIB + 1, 2 * MIB, 5 * MIB + 3])
def test_sizes_around_that_of_a_part(client: knaster.Client, size: int) -> None:
    data = random_bytes(size)
    for source in (data, io.BytesIO(data)):
        buffer = client.upload_buffer("b", source)
        assert buffer.download().data.tobytes() == data
        assert b"".join(buffer.download_pieces()) == data


@pytest.mark.parametrize(
    "data",
    [
        np.arange(6, dtype=">u4"),
        np.asfortranarray(np.arange(6, dtype=np.uint32).reshape(2, 3)),
        np.arange(6, dtype=np.uint32).repeat(2)[::2],
        array.array("I", range(6)),
        [np.arange(2, dtype=np.uint32), b"", np.arange(2, 6, dtype=np.uint32).tobytes()],
    ],
)
def test_a_buffer_is_little_endian_and_in_c_order(client: knaster.Client, data: Any) -> None:
    assert np.asarray(client.upload_buffer("b", data).download(np.uint32)).tolist() == [0, 1, 2, 3, 4, 5]


def test_data_that_has_no_bytes_is_refused(client: knaster.Client) -> None:
    for data, message in (
        ("text", "is text"),
        ([1, 2], "need a dtype"),
        (7, "must be bytes"),
        (Path("x"), "open file"),
    ):
        with pytest.raises(knaster.InvalidArgumentError, match=message):
            client.upload_buffer("b", data)
    assert client.list_images() == []
    with pytest.raises(knaster.InvalidArgumentError, match="no whole number of uint32"):
        client.upload_buffer("b", [1, 2, 3], np.uint8).download(np.uint32)


def test_a_stream_may_reuse_its_piece(client: knaster.Client) -> None:
    def pieces() -> Iterator[bytearray]:
        piece = bytearray(1)
        for piece[0] in range(50):
            yield piece

    assert client.upload_buffer("b", pieces()).download().data.tolist() == list(range(50))


def test_a_stream_that_fails_leaves_no_image(client: knaster.Client) -> None:
    def pieces() -> Iterator[bytes]:
        yield bytes(3 * MIB)
        raise OSError("the disk is gone")

    with pytest.raises(OSError, match="the disk is gone"):
        client.upload_buffer("b", pieces())
    assert client.list_images() == []


def test_an_export_streams_into_an_import(client: knaster.Client) -> None:
    data = random_bytes(3 * MIB)
    buffer = client.upload_buffer("b", data)
    for export in (buffer.export(), buffer.export_pieces()):
        client.import_image("copy", export)
        assert client.buffer("copy").download().data.tobytes() == data


def test_names_of_very_different_lengths_keep_their_order(client: knaster.Client) -> None:
    names = [f"{node}" + "é" * (2000 if 4000 < node < 5000 else node % 20) for node in range(12_000)]
    graph = client.upload_graph("g", knaster.Graph(node_names=names, sources=[0], targets=[11_999]))
    assert graph.download().node_names == names


@pytest.mark.parametrize("sizes", [(1, 0, 2), (MIB, 1), (MIB - 1, 1, 1), (7, 2 * MIB, 9, MIB // 2, MIB // 2)])
def test_buffers_of_a_dispatch_share_a_column(client: knaster.Client, sizes: tuple[int, ...]) -> None:
    buffers = {f"b{place}": random_bytes(size + place)[:size] for place, size in enumerate(sizes)}
    nothing = knaster.DispatchStep(knaster.ProgramBuilder().build(), grid=1)
    result = client.dispatch(nothing, buffers, download=list(buffers))
    assert {name: result[name].tobytes() for name in buffers} == buffers


def test_columns_cost_no_python_call_for_each_element(client: knaster.Client) -> None:
    nodes = np.arange(1_000_000)
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        graph = client.upload_graph("g", knaster.Graph(sources=np.zeros_like(nodes), targets=nodes))
        reached, downloaded = graph.step(nodes).nodes, graph.download().targets
    finally:
        sys.setprofile(None)
    assert np.array_equal(reached, nodes) and np.array_equal(downloaded, nodes)
    assert len(calls) < len(nodes) // 10


def test_no_whole_copy_is_made(client: knaster.Client) -> None:
    data = np.ones(32 * MIB, np.uint8)
    tracemalloc.start()
    try:
        buffer = client.upload_buffer("b", data)
        assert sum(map(len, buffer.download_pieces())) == data.size
        assert tracemalloc.get_traced_memory()[1] < data.size // 4
        buffer.download()
        assert tracemalloc.get_traced_memory()[1] < data.size * 5 // 4
    finally:
        tracemalloc.stop()


def test_progress_rises_to_its_totals(client: knaster.Client) -> None:
    up: list[knaster.Progress] = []
    down: list[knaster.Progress] = []
    client.upload_buffer("b", bytes(5 * MIB), progress=up.append).download(progress=down.append)
    sent, received = [report.sent for report in up], [report.received for report in down]
    assert sent == sorted(sent) and len(set(sent)) >= 5 and sent[-1] == up[0].total_to_send >= 5 * MIB
    assert received == sorted(received) and len(set(received)) >= 5
    assert received[-1] == down[-1].total_to_receive >= 5 * MIB


def test_bars_show_bytes_and_iterations(client: knaster.Client, capsys: pytest.CaptureFixture[str]) -> None:
    client.upload_buffer("b", bytes(3 * MIB), progress=True).download(progress=True)
    client.run_egglog(ENDLESS, max_iterations=7, progress=True)
    shown = capsys.readouterr().err
    assert "sending: 100%" in shown and "receiving: 100%" in shown and "iterations: 7" in shown


@pytest.mark.parametrize("callback", ["on_iteration", "on_output"])
def test_an_exception_in_a_callback_stops_the_work(client: knaster.Client, callback: str) -> None:
    with pytest.raises(ZeroDivisionError):
        client.egraph("e").run_egglog(["(extract 1)", ENDLESS], expected_version=0, **{callback: lambda _: 1 / 0})
    wait_until(lambda: client.info().running_jobs == 0)
    assert client.list_images() == []


def test_a_used_cancellation_stops_later_calls(client: knaster.Client) -> None:
    cancellation = knaster.Cancellation()
    with pytest.raises(knaster.CancelledError):
        client.upload_buffer("b", bytes(64 * MIB), cancel=cancellation, progress=lambda _: cancellation.cancel())
    with pytest.raises(knaster.CancelledError):
        client.info(cancel=cancellation)
    assert client.list_images() == []
