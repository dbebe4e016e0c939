"""Only mypy reads this. In strict mode an `ignore` that is not needed is an error, so each marks a mistake it finds."""

import numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

import knaster


def blocking(client: knaster.Client) -> None:
    graph = client.upload_graph("g", knaster.Graph(sources=[0], targets=np.arange(1)), durable=True)
    assert_type(graph.fork("h"), knaster.GraphImage)
    assert_type(graph.download().targets, NDArray[np.uint32])
    assert_type(graph.reach(["a"], timeout=1, format="names").depths, NDArray[np.uint32])
    graph.reach(0, format="list")  # type: ignore[arg-type]
    graph.download(durable=True)  # type: ignore[call-arg]
    graph.edit(add=[(0, 1)], remove={"a": "b"})


def rules(client: knaster.Client) -> None:
    (x,) = knaster.variables("x")
    rule = knaster.rewrite(x * 2, x << 1, when=knaster.different(x, 0))
    assert_type(client.saturate(2 * knaster.Term("a"), [rule], max_rows=9, progress=True).best, knaster.Term)
    batch = client.saturate_batch([x, [x, 1], knaster.BatchProblem(x, until=x, max_rows=9)], rule, max_iterations=3)
    assert_type(batch[0].error, knaster.KnasterError | None)
    client.saturate_batch([x], durable=True)  # type: ignore[call-arg]
    client.run_egglog("", on_iteration=lambda report: assert_type(report.rows, int))
    client.run_egglog("", with_plans=True, on_iteration=lambda r: assert_type(r.rules[0].plan[0].steps[0].passed, int))


def facts(egraph: knaster.EGraphImage) -> None:
    egraph.upload_facts("R", [np.arange(2), ["a", "b"], [0.5, 1], [True, False], [None, None]])
    table = egraph.download_facts("R")
    assert_type(egraph.upload_facts("R", table.arrays, types=table.types), knaster.ImageResult)


def programs(client: knaster.Client) -> None:
    builder = knaster.ProgramBuilder()
    cells, i, total = builder.inout("cells", np.float32), builder.invocation_id(), builder.variable(0.0)
    with builder.if_((i == 0) | (cells[i] > 1)):
        total.value += 2 * cells[i]
        total.value = 0
    assert_type(i == 0, knaster.ProgramValue)
    client.dispatch(knaster.DispatchStep(builder.build(), {"a": 1}), {"cells": [1.0], "b": client.buffer("b")})


async def asynchronous(client: knaster.aio.Client) -> None:
    buffer = await client.upload_buffer("b", b"")
    async for piece in buffer.download_pieces():
        assert_type(piece, memoryview)
    await client.import_image("copy", await buffer.export())
    client.info().version  # type: ignore[attr-defined]  # noqa: B018
