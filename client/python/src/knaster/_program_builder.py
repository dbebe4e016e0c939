"""Writes a program as Python code. docs/programs.md gives the rules of the language."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ._data.programs import (
    DTYPES,
    BufferDeclaration,
    Node,
    ParameterDeclaration,
    Program,
    natural_type,
    scalar_type,
    to_scalar,
    to_size,
)
from ._errors import InvalidArgumentError

_INTEGERS = ("u32", "i32", "u64")
_NUMBERS = (*_INTEGERS, "f32")
_ANY = (*_NUMBERS, "bool")


def _operator(
    op: str, kinds: tuple[str, ...], result: str | None = None, *, reflected: bool = False
) -> Callable[[ProgramValue, Operand], ProgramValue]:
    def apply(value: ProgramValue, other: Operand) -> ProgramValue:
        operands = (other, value) if reflected else (value, other)
        is_logical = value._kind == "bool" and op in _LOGICAL
        return value._builder._apply(_LOGICAL[op] if is_logical else op, operands, kinds, result)

    return apply


_LOGICAL = {"bit_and": "and", "bit_or": "or", "bit_xor": "not_equal"}


class ProgramValue:
    """What an expression gave where it was written. A Python number beside it takes its type.

    `/` is for floats. `//` and `%` round towards zero, as in C. `&`, `|`, `^` and `~` also serve as logic.
    """

    # Keeps NumPy's scalars from taking an operator over.
    __array_ufunc__ = None

    def __init__(self, builder: ProgramBuilder, node: int, kind: str) -> None:
        self._builder = builder
        self._node = node
        self._kind = kind

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self._kind]

    def astype(self, dtype: DTypeLike) -> ProgramValue:
        kind = scalar_type(dtype)
        return self._builder._let(Node(op="cast", operands=[self._node], type=kind), kind)

    def popcount(self) -> ProgramValue:
        return self._builder._apply("popcount", [self], _INTEGERS, "u32")

    __add__, __radd__ = _operator("add", _NUMBERS), _operator("add", _NUMBERS, reflected=True)
    __sub__, __rsub__ = _operator("subtract", _NUMBERS), _operator("subtract", _NUMBERS, reflected=True)
    __mul__, __rmul__ = _operator("multiply", _NUMBERS), _operator("multiply", _NUMBERS, reflected=True)
    __truediv__, __rtruediv__ = _operator("divide", ("f32",)), _operator("divide", ("f32",), reflected=True)
    __floordiv__, __rfloordiv__ = _operator("divide", _INTEGERS), _operator("divide", _INTEGERS, reflected=True)
    __mod__, __rmod__ = _operator("remainder", _NUMBERS), _operator("remainder", _NUMBERS, reflected=True)
    __and__ = __rand__ = _operator("bit_and", (*_INTEGERS, "bool"))
    __or__ = __ror__ = _operator("bit_or", (*_INTEGERS, "bool"))
    __xor__ = __rxor__ = _operator("bit_xor", (*_INTEGERS, "bool"))
    __lt__, __le__ = _operator("less", _NUMBERS, "bool"), _operator("less_equal", _NUMBERS, "bool")
    __gt__, __ge__ = _operator("greater", _NUMBERS, "bool"), _operator("greater_equal", _NUMBERS, "bool")
    __eq__ = _operator("equal", _ANY, "bool")  # type: ignore[assignment]
    __ne__ = _operator("not_equal", _ANY, "bool")  # type: ignore[assignment]

    def __lshift__(self, count: Operand) -> ProgramValue:
        return self._builder._shift("shift_left", self, count)

    def __rlshift__(self, value: Operand) -> ProgramValue:
        return self._builder._shift("shift_left", value, self)

    def __rshift__(self, count: Operand) -> ProgramValue:
        return self._builder._shift("shift_right", self, count)

    def __rrshift__(self, value: Operand) -> ProgramValue:
        return self._builder._shift("shift_right", value, self)

    def __neg__(self) -> ProgramValue:
        return self._builder._apply("negate", [self], _NUMBERS)

    def __invert__(self) -> ProgramValue:
        return self._builder._apply("not" if self._kind == "bool" else "bit_not", [self], (*_INTEGERS, "bool"))

    def __bool__(self) -> bool:
        raise TypeError("a program's value is not known in Python: use `with builder.if_(...)`, `&`, `|` and `~`")


Operand: TypeAlias = ProgramValue | float | np.generic


class ProgramVariable:
    """Something that statements may change, through `value`: `total.value += x[i]`."""

    def __init__(self, variable: ProgramValue) -> None:
        self._variable = variable

    @property
    def value(self) -> ProgramValue:
        variable = self._variable
        return variable._builder._copy(variable)

    @value.setter
    def value(self, new: Operand) -> None:
        builder, variable = self._variable._builder, self._variable
        name = builder._program.nodes[variable._node].name
        builder._append(Node(op="assign", name=name, operands=[builder._value(new, variable._kind)._node]))


def _atomic(op: str) -> Callable[[ProgramBuffer, Operand, Operand], ProgramValue]:
    return lambda buffer, index, value: buffer._evaluate(f"atomic_{op}", index, value)


class ProgramBuffer:
    """`buffer[i]` loads, and `buffer[i] = x` stores. An atomic takes an index and a value, and gives the old one."""

    # Python would otherwise iterate through __getitem__, for ever.
    __iter__ = None

    def __init__(self, builder: ProgramBuilder, name: str, kind: str) -> None:
        self._builder = builder
        self._name = name
        self._kind = kind

    @property
    def length(self) -> ProgramValue:
        return ProgramValue(self._builder, self._builder._add(Node(op="length", name=self._name)), "u32")

    def __getitem__(self, index: Operand) -> ProgramValue:
        return self._evaluate("load", index)

    def __setitem__(self, index: Operand, value: Operand) -> None:
        self._builder._append(self._access("store", index, value))

    atomic_add = _atomic("add")
    atomic_and = _atomic("and")
    atomic_or = _atomic("or")
    atomic_xor = _atomic("xor")
    atomic_min = _atomic("min")
    atomic_max = _atomic("max")
    atomic_exchange = _atomic("exchange")

    def atomic_compare_exchange(self, index: Operand, expected: Operand, value: Operand) -> ProgramValue:
        return self._evaluate("atomic_compare_exchange", index, expected, value)

    def _evaluate(self, op: str, index: Operand, *values: Operand) -> ProgramValue:
        return self._builder._let(self._access(op, index, *values), self._kind)

    def _access(self, op: str, index: Operand, *values: Operand) -> Node:
        operands = [self._builder._value(index), *(self._builder._value(value, self._kind) for value in values)]
        return Node(op=op, name=self._name, operands=[operand._node for operand in operands])


class ProgramBuilder:
    """Each expression and statement adds to the program as it runs. Types are checked here, the rest by the daemon."""

    def __init__(self, workgroup_size: int | tuple[int, ...] = 256) -> None:
        self._program = Program(workgroup_size=to_size(workgroup_size))
        self._block = self._program.body

    def input(self, name: str, dtype: DTypeLike) -> ProgramBuffer:
        return self._declare(name, dtype, "read_only")

    def output(self, name: str, dtype: DTypeLike) -> ProgramBuffer:
        """It starts as zeros each time that the program runs, and cannot be read."""
        return self._declare(name, dtype, "write_only")

    def inout(self, name: str, dtype: DTypeLike) -> ProgramBuffer:
        return self._declare(name, dtype, "read_write")

    def shared(self, name: str, dtype: DTypeLike, length: int) -> ProgramBuffer:
        """Each workgroup has its own, which starts as zeros."""
        return self._declare(name, dtype, "shared", length)

    def parameter(self, name: str, dtype: DTypeLike) -> ProgramValue:
        kind = scalar_type(dtype)
        self._program.parameters.append(ParameterDeclaration(name=name, type=kind))
        return ProgramValue(self, self._add(Node(op="parameter", name=name)), kind)

    def invocation_id(self, axis: int = 0) -> ProgramValue:
        return self._let(Node(op="invocation_id", axis=axis), "u32")

    def workgroup_id(self, axis: int = 0) -> ProgramValue:
        return self._let(Node(op="workgroup_id", axis=axis), "u32")

    def local_id(self, axis: int = 0) -> ProgramValue:
        return self._let(Node(op="local_id", axis=axis), "u32")

    def variable(self, first: Operand, dtype: DTypeLike | None = None) -> ProgramVariable:
        return ProgramVariable(self._copy(self._value(first, None if dtype is None else scalar_type(dtype))))

    def minimum(self, left: Operand, right: Operand) -> ProgramValue:
        return self._apply("min", [left, right], _NUMBERS)

    def maximum(self, left: Operand, right: Operand) -> ProgramValue:
        return self._apply("max", [left, right], _NUMBERS)

    def select(self, condition: Operand, if_true: Operand, if_false: Operand) -> ProgramValue:
        operands = [self._value(condition, "bool"), *self._alike("select", [if_true, if_false], _ANY)]
        return self._let(Node(op="select", operands=[operand._node for operand in operands]), operands[1]._kind)

    def if_(self, condition: Operand) -> contextlib.AbstractContextManager[None]:
        """`with builder.if_(i < n):`"""
        branch = Node(op="if", operands=[self._value(condition, "bool")._node])
        self._append(branch)
        return self._within(branch.body)

    def else_(self) -> contextlib.AbstractContextManager[None]:
        """Comes straight after the block of an `if_`."""
        last = self._program.nodes[self._block[-1]] if self._block else None
        if last is None or last.op != "if" or last.else_body:
            raise InvalidArgumentError("else_ must come straight after the block of an if_")
        return self._within(last.else_body)

    @contextlib.contextmanager
    def for_(self, begin: Operand, end: Operand) -> Iterator[ProgramValue]:
        """`with builder.for_(0, n) as counter:`"""
        bounds = self._alike("for_", [begin, end], _INTEGERS)
        name, counter = self._new_variable(bounds[0]._kind)
        loop = Node(op="loop", name=name, operands=[bound._node for bound in bounds])
        self._append(loop)
        with self._within(loop.body):
            yield counter

    def region(self, label: str) -> contextlib.AbstractContextManager[None]:
        """Messages about the statements in its block name the label."""
        region = Node(op="region", name=label)
        self._append(region)
        return self._within(region.body)

    def return_(self) -> None:
        self._append(Node(op="return"))

    def return_if(self, condition: Operand) -> None:
        with self.if_(condition):
            self.return_()

    def barrier(self) -> None:
        self._append(Node(op="barrier"))

    def build(self) -> Program:
        return copy.deepcopy(self._program)

    def _declare(self, name: str, dtype: DTypeLike, access: str, length: int = 0) -> ProgramBuffer:
        kind = scalar_type(dtype)
        self._program.buffers.append(BufferDeclaration(name=name, type=kind, access=access, length=length))
        return ProgramBuffer(self, name, kind)

    @contextlib.contextmanager
    def _within(self, block: list[int]) -> Iterator[None]:
        outer, self._block = self._block, block
        try:
            yield
        finally:
            self._block = outer

    def _add(self, node: Node) -> int:
        self._program.nodes.append(node)
        return len(self._program.nodes) - 1

    def _append(self, statement: Node) -> None:
        self._block.append(self._add(statement))

    def _new_variable(self, kind: str) -> tuple[str, ProgramValue]:
        name = f"v{len(self._program.nodes)}"
        return name, ProgramValue(self, self._add(Node(op="variable", name=name)), kind)

    def _let(self, expression: Node, kind: str) -> ProgramValue:
        """A node is evaluated anew wherever it is used, so each result goes into a variable at once."""
        return self._copy(ProgramValue(self, self._add(expression), kind))

    def _copy(self, value: ProgramValue) -> ProgramValue:
        name, variable = self._new_variable(value._kind)
        self._append(Node(op="let", name=name, operands=[value._node]))
        return variable

    def _value(self, operand: Operand, kind: str | None = None) -> ProgramValue:
        if isinstance(operand, ProgramVariable):
            raise InvalidArgumentError("a variable is read as `variable.value`")
        if not isinstance(operand, ProgramValue):
            kind = kind or natural_type(operand)
            return ProgramValue(
                self, self._add(Node(op="literal", value=to_scalar(operand, kind, "the literal"))), kind
            )
        if operand._builder is not self:
            raise InvalidArgumentError("the value belongs to another builder")
        if kind not in (None, operand._kind):
            raise InvalidArgumentError(f"the value is {operand._kind}, but must be {kind}; astype converts it")
        return operand

    def _alike(self, op: str, operands: Any, kinds: tuple[str, ...]) -> list[ProgramValue]:
        kind = next((operand._kind for operand in operands if isinstance(operand, ProgramValue)), None)
        if kind is None:
            natural = {natural_type(operand) for operand in operands}
            kind = next(widest for widest in ("f32", "u64", "i32", "u32", "bool") if widest in natural)
        if kind not in kinds:
            hint = "; `/` is for floats, and `//` for integers" if op == "divide" else ""
            raise InvalidArgumentError(f"{op} takes {', '.join(kinds)}, but got {kind}{hint}")
        return [self._value(operand, kind) for operand in operands]

    def _apply(self, op: str, operands: Any, kinds: tuple[str, ...], result: str | None = None) -> ProgramValue:
        values = self._alike(op, operands, kinds)
        return self._let(Node(op=op, operands=[value._node for value in values]), result or values[0]._kind)

    def _shift(self, op: str, shifted: Operand, count: Operand) -> ProgramValue:
        value, amount = (self._alike(op, [operand], _INTEGERS)[0] for operand in (shifted, count))
        return self._let(Node(op=op, operands=[value._node, amount._node]), value._kind)
