"""The builder's programs, against NumPy."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import knaster

ORDER = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.mod, *ORDER]
LOGIC = [operator.and_, operator.or_, operator.xor]
INTEGER = [*ARITHMETIC, *LOGIC, operator.floordiv, operator.lshift, operator.rshift]


def evaluate(client: knaster.Client, formula: Callable[..., Any], *arrays: Any) -> Any:
    builder = knaster.ProgramBuilder(8)
    i = builder.invocation_id()
    value = formula(*(builder.input(f"in{n}", array.dtype)[i] for n, array in enumerate(arrays)))
    builder.output("out", value.dtype)[i] = value
    buffers = {f"in{n}": array for n, array in enumerate(arrays)} | {"out": knaster.Zeros(len(arrays[0]))}
    return client.dispatch(builder.build(), buffers, download="out")["out"]


@pytest.mark.parametrize(
    ("dtype", "operators"),
    [(np.uint32, INTEGER), (np.int32, INTEGER), (np.uint64, INTEGER), (np.float32, [*ARITHMETIC, operator.truediv])],
)
def test_binary_operators_on_either_side(client: knaster.Client, dtype: Any, operators: list[Any]) -> None:
    left, right = np.random.default_rng(1).integers(1, 9, (2, 50)).astype(dtype)
    for apply in operators:
        for formula in (apply, lambda x, _, apply=apply: apply(x, 3), lambda _, y, apply=apply: apply(5, y)):
            assert evaluate(client, formula, left, right).tolist() == formula(left, right).tolist(), apply


def test_logic_unary_operators_and_casts(client: knaster.Client) -> None:
    p, q = np.array([0, 0, 1, 1], bool), np.array([0, 1, 0, 1], bool)
    for formula in (*LOGIC, lambda x, y: ~x & y):
        assert evaluate(client, formula, p, q).tolist() == formula(p, q).tolist()
    numbers = np.array([-7, 0, 7], np.int32)
    for formula in (operator.neg, operator.invert, lambda x: x.astype(np.float32) / 2):
        assert evaluate(client, formula, numbers).tolist() == formula(numbers).tolist()
    assert evaluate(client, lambda x: x // 2, numbers).tolist() == [-3, 0, 3]
    assert evaluate(client, lambda x: x.popcount(), numbers).tolist() == [30, 0, 3]


def test_loops_branches_and_variables(client: knaster.Client) -> None:
    builder = knaster.ProgramBuilder()
    values, out = builder.input("values", np.int32), builder.output("out", np.int32)
    i = builder.invocation_id()
    builder.return_if(i == 0)
    total = builder.variable(0, np.int32)
    with builder.region("prefix"), builder.for_(0, i + 1) as j:
        with builder.if_(values[j] > 0):
            total.value += builder.minimum(values[j], 5)
        with builder.else_():
            total.value -= builder.select(values[j] == 0, 100, builder.maximum(values[j], -1))
    out[i] = total.value
    result = client.dispatch(builder.build(), {"values": [3, 9, -4, 0], "out": knaster.Zeros(4)}, download="out")
    assert result["out"].tolist() == [0, 8, 9, -91]


def test_a_value_is_what_it_was_where_it_was_written(client: knaster.Client) -> None:
    builder = knaster.ProgramBuilder(1)
    cells = builder.inout("cells", np.uint32)
    cells[0], cells[1] = cells[1], cells[0]
    old = cells.atomic_add(2, 10)
    cells[3] = old + old + cells.length
    cells.atomic_compare_exchange(2, 13, 99)
    step = knaster.DispatchStep(builder.build(), grid=1)
    assert client.dispatch(step, {"cells": [1, 2, 3, 0]}, download="cells")["cells"].tolist() == [2, 1, 99, 10]


def test_a_kept_program_sums_workgroups_into_a_resident_buffer(client: knaster.Client) -> None:
    builder = knaster.ProgramBuilder(4)
    partial = builder.shared("partial", np.uint32, 1)
    partial.atomic_add(0, builder.input("x", np.uint32)[builder.invocation_id()] * builder.parameter("k", np.uint32))
    builder.barrier()
    with builder.if_(builder.local_id() == 0):
        builder.inout("sums", np.uint32)[builder.workgroup_id()] = partial[0]
    client.compile_program(builder.build(), keep="sum")
    program, sums = client.program("sum"), client.upload_buffer("sums", [0, 0], np.uint32)
    step = knaster.DispatchStep(program, {"k": 2}, bindings={"x": "numbers"}, grid=2)
    client.dispatch(step, {"numbers": np.arange(8, dtype=np.uint32), "sums": sums})
    assert sums.download(np.uint32).data.tolist() == [12, 44]
    assert program.download().nodes == builder.build().nodes
    with pytest.raises(knaster.InvalidArgumentError, match="give it a dtype"):
        client.dispatch(step, {"numbers": [1], "sums": sums})
    with pytest.raises(knaster.InvalidArgumentError, match="is int64"):
        client.dispatch(step, {"numbers": np.arange(8, dtype=np.int64), "sums": sums})


def test_mistakes_are_refused_where_they_are_written(client: knaster.Client) -> None:
    builder = knaster.ProgramBuilder()
    floats, i = builder.inout("floats", np.float32), builder.invocation_id()
    for mistake, message in (
        (lambda: floats[i] + i, "astype"),
        (lambda: i / 2, "`//` for integers"),
        (lambda: i + -1, "is -1"),
        (lambda: i * 0.5, "is 0.5"),
        (lambda: i + builder.variable(1), "variable.value"),
        (lambda: i + knaster.ProgramBuilder().invocation_id(), "another builder"),
        (lambda: builder.input("doubles", float), "a program's types"),
        (builder.else_, "straight after"),
        (lambda: client.dispatch(builder.build(), {"floats": [1]}, download="y"), "not among the buffers"),
    ):
        with pytest.raises(knaster.InvalidArgumentError, match=message):
            mistake()
    with pytest.raises(TypeError, match="if_"):
        bool(i < 3)
