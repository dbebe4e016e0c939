"""What only the asyncio client does. The conformance suite covers its calls."""

import asyncio
import contextlib
import io
from collections.abc import AsyncIterator

import pytest
from support import DAEMON, ENDLESS, MIB, wait_until

import knaster


@pytest.fixture
def aio(client: knaster.Client) -> knaster.aio.Client:
    return knaster.aio.connect(client.address, workspace=client.workspace)


async def start_endless_call(aio: knaster.aio.Client) -> "asyncio.Task[knaster.RunEgglogResult]":
    task = asyncio.create_task(aio.egraph("e").run_egglog(ENDLESS, expected_version=0))
    while (await aio.info()).running_jobs == 0:
        await asyncio.sleep(0.01)
    return task


def test_cancelling_a_task_stops_the_work(aio: knaster.aio.Client, client: knaster.Client) -> None:
    async def main() -> None:
        task = await start_endless_call(aio)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(aio.run_egglog(ENDLESS), 0.05)
        await asyncio.to_thread(wait_until, lambda: client.info().running_jobs == 0)
        assert await aio.list_images() == []

    asyncio.run(main())


def test_closing_is_an_error_of_the_call_and_no_cancellation_of_its_task(aio: knaster.aio.Client) -> None:
    async def main() -> None:
        task = await start_endless_call(aio)
        await aio.close()
        with pytest.raises(knaster.CancelledError):
            await task

    asyncio.run(main())


def test_a_client_outlives_its_event_loop(aio: knaster.aio.Client) -> None:
    buffer = asyncio.run(aio.upload_buffer("b", b"abc"))
    assert asyncio.run(buffer.download()).data.tobytes() == b"abc"


def test_streams_of_both_kinds_run_side_by_side(aio: knaster.aio.Client) -> None:
    data = bytes(range(256)) * (3 * MIB // 256)

    async def pieces() -> AsyncIterator[bytes]:
        yield data[:5]
        yield data[5:]

    async def main() -> None:
        sources = [data, io.BytesIO(data), [data], pieces()]
        for buffer in await asyncio.gather(*(aio.upload_buffer(f"b{i}", source) for i, source in enumerate(sources))):
            assert b"".join([piece async for piece in buffer.download_pieces()]) == data

    asyncio.run(main())


def test_a_download_may_be_left_early(aio: knaster.aio.Client) -> None:
    async def main() -> None:
        async with aio:
            buffer = await aio.upload_buffer("b", bytes(20 * MIB))
            async with contextlib.aclosing(buffer.download_pieces()) as pieces:
                assert 0 < len(await anext(pieces)) < 20 * MIB
            await buffer.delete()
            assert await aio.list_images() == []

    asyncio.run(main())


def test_a_refusal_in_the_middle_of_a_write_keeps_its_status() -> None:
    async def main() -> None:
        async with await knaster.aio.local(DAEMON, flags=["--backend", "cpu", "--memory-limit", "8MiB"]) as small:
            data = bytes(25 * MIB)
            for _ in range(100):
                with pytest.raises(knaster.ResourceExhaustedError, match="memory"):
                    await small.upload_buffer("b", data)

    asyncio.run(main())


def test_a_slow_reader_gets_the_output_before_a_failure(aio: knaster.aio.Client, client: knaster.Client) -> None:
    program = f'(let $text "{"x" * 100_000}")' + "(extract $text)" * 40 + "(check (= 1 2))"

    def dawdle(_: object) -> None:
        wait_until(lambda: client.info().running_jobs == 0)

    for run in (client.run_egglog, lambda *text, **options: asyncio.run(aio.run_egglog(*text, **options))):
        with pytest.raises(knaster.FailedPreconditionError) as failure:
            run(program, on_output=dawdle)
        assert len(failure.value.output) == 40 * 100_003


def test_an_exception_in_the_output_callback_stops_the_work(aio: knaster.aio.Client, client: knaster.Client) -> None:
    call = aio.egraph("e").run_egglog(["(extract 1)", ENDLESS], expected_version=0, on_output=lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        asyncio.run(call)
    wait_until(lambda: client.info().running_jobs == 0)
    assert client.list_images() == []
