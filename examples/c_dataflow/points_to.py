"""Finds the cell that each pointer points to.

Each function has cells of its own, and each call copies the shape of the callee's into the caller, as in the bottom-up
phase of Lattner's Data Structure Analysis. So two callers of one function do not become aliases of each other.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from c_dataflow import library
from c_dataflow.call_graph import bottom_up
from c_dataflow.cells import MIXED, SCALAR, Cell, reachable, unify
from c_dataflow.program import Block, Function, Op, Program, Value

# A struct copied over one of its own fields would otherwise nest for ever.
_DEEPEST_COPY = 8


class Binding(NamedTuple):
    """At one call, a cell of the callee that stands for one of the caller."""

    theirs: Cell
    ours: Cell
    # False where `ours` is one of the parts of `theirs` that the callee never tells apart.
    is_exact: bool


class PointsTo:
    def __init__(self, program: Program, opaque: Collection[str] = ()) -> None:
        """The bodies of the `opaque` functions are not entered."""
        self._opaque = opaque
        self._targets: dict[Value, Cell] = {}
        self._results: defaultdict[Function, Cell] = defaultdict(Cell)
        # (to, from) of each block copy. Callers repeat them, since they may know of more fields.
        self._copies: defaultdict[Function, list[tuple[Cell, Cell]]] = defaultdict(list)
        for variable, pointee in program.initial_pointers:
            unify(self.target(variable), Cell(MIXED, pointee=self.target(pointee)))
        self.groups = bottom_up(
            {
                function: [callee for call in function.instructions() for callee in self.entered(call)]
                for function in program.functions
            }
        )
        for group in self.groups:
            members = set(group)
            for function in group:
                self._read(function, members)
            for function in group:
                # Both ways, so that a field travels along a chain of copies in either direction.
                for to, source in self._copies[function] + self._copies[function][::-1]:
                    _give_same_shape(to, source, _DEEPEST_COPY)

    def enters(self, callee: Function) -> bool:
        return bool(callee.blocks) and callee.name not in self._opaque

    def entered(self, call: Value) -> list[Function]:
        return [callee for callee in call.callees if self.enters(callee)]

    def target(self, pointer: Value) -> Cell:
        if pointer not in self._targets:
            self._targets[pointer] = self._first_target(pointer)
        return self._targets[pointer].root()

    def interface(self, function: Function) -> list[Cell]:
        """The cells that its callers can see."""
        parameters = [self.target(parameter) for parameter in function.parameters if parameter.is_pointer]
        return reachable([self._results[function], *parameters])

    def bindings(self, call: Value, callee: Function) -> Iterator[Binding]:
        """Global cells need none."""
        work, seen = self._passed(call, callee), set()
        while work:
            theirs, ours = (cell.root() for cell in work.pop())
            if theirs.is_global or theirs in seen:
                continue
            seen.add(theirs)
            yield Binding(theirs, ours, True)
            work += _matching_children(theirs, ours)
            if theirs.layout is None and theirs.pointee is None:
                rest = ours.contents()[1:]
            else:
                rest = [
                    part for index, cell in ours.fields.items() if index not in theirs.fields for part in cell.extent()
                ]
            yield from (Binding(theirs, part, False) for part in rest)

    def _first_target(self, pointer: Value) -> Cell:
        if pointer.op is Op.FIELD:
            whole = self.target(pointer.operands[0])
            unify(whole, Cell(MIXED if pointer.index is None else pointer.name))
            return whole.field_at(pointer.index or 0)
        if pointer.op is Op.ELEMENT:
            array = self.target(pointer.operands[0])
            array.is_array = True
            return array
        owners = {Op.LOCAL: 1, Op.GLOBAL: 1, Op.CONSTANT: 2}.get(pointer.op, 0)
        return Cell(owners=owners, is_global=pointer.op is Op.GLOBAL)

    def _read(self, function: Function, group: Collection[Function]) -> None:
        private = _private_variables(function)
        for value in function.instructions():
            if value.op in (Op.FIELD, Op.ELEMENT):
                self.target(value)
            elif value.op in (Op.LOAD, Op.STORE):
                address, moved = value.operands[-1], value if value.op is Op.LOAD else value.operands[0]
                unify(self.target(address), Cell(SCALAR))
                if moved.is_pointer and address not in private:
                    unify(self.target(address).target(), self.target(moved))
            elif value.op is Op.COMBINE:
                # A pointer is followed through arithmetic on integers, but a difference of two joins nothing.
                pointers = [operand for operand in value.operands if operand.is_pointer or operand in self._targets]
                for operand in pointers if value.is_pointer else pointers[:1]:
                    unify(self.target(value), self.target(operand))
            elif value.op is Op.RETURN and value.operands and value.operands[0].is_pointer:
                unify(self._results[function], self.target(value.operands[0]))
            elif value.op is Op.CALL:
                for callee in value.callees:
                    self._read_call(value, callee, function, group)
        self._join_loads_to_stores(function, private)

    def _join_loads_to_stores(self, function: Function, private: Collection[Value]) -> None:
        """A load of a private variable points only where the stores that reach it do."""
        predecessors: defaultdict[Block, list[Block]] = defaultdict(list)
        at_start: dict[tuple[Block, Value], Cell] = {}
        at_end: dict[tuple[Block, Value], Cell] = {}
        for block in function.blocks:
            for successor in block.successors:
                predecessors[successor].append(block)
            for value in block.instructions:
                if value.op not in (Op.LOAD, Op.STORE) or value.operands[-1] not in private:
                    continue
                key = block, value.operands[-1]
                if value.op is Op.STORE and value.operands[0].is_pointer:
                    at_end[key] = self.target(value.operands[0])
                elif value.op is Op.LOAD and value.is_pointer:
                    unify(at_end.get(key) or at_start.setdefault(key, Cell()), self.target(value))
        work = list(at_start)
        while work:
            block, variable = work.pop()
            for key in ((predecessor, variable) for predecessor in predecessors[block]):
                if key not in at_end and key not in at_start:
                    work.append(key)
                unify(at_start[block, variable], at_end.get(key) or at_start.setdefault(key, Cell()))

    def _read_call(self, call: Value, callee: Function, caller: Function, group: Collection[Function]) -> None:
        if not self.enters(callee):
            if callee.name in library.BLOCK_COPIES and len(call.operands) >= 2:
                self._copies[caller].append((self.target(call.operands[0]), self.target(call.operands[1])))
            if call.is_pointer:
                is_alias = callee.name in library.RETURN_FIRST_ARGUMENT and callee.name not in self._opaque
                unify(
                    self.target(call), self.target(call.operands[0]) if is_alias and call.operands else Cell(owners=2)
                )
        elif callee in group:
            for theirs, ours in self._passed(call, callee):
                unify(theirs, ours)
        else:
            images = _instantiate(self._passed(call, callee))
            for to, source in {(to.root(), source.root()): None for to, source in self._copies[callee]}:
                if all(cell in images or cell.is_global for cell in (to, source)):
                    self._copies[caller].append((images.get(to, to), images.get(source, source)))

    def _passed(self, call: Value, callee: Function) -> list[tuple[Cell, Cell]]:
        pairs = [
            (self.target(parameter), self.target(argument))
            for parameter, argument in zip(callee.parameters, call.operands, strict=False)
            if parameter.is_pointer
        ]
        return [*pairs, (self._results[callee], self.target(call))] if call.is_pointer else pairs


def _private_variables(function: Function) -> set[Value]:
    """Those that are only loaded and stored, so that no pointer leads to them."""
    variables = {value for value in function.instructions() if value.op is Op.LOCAL}
    for value in function.instructions():
        is_access = value.op in (Op.LOAD, Op.STORE, Op.DECLARE)
        variables.difference_update(value.operands[:-1] if is_access else value.operands)
    return variables


def _matching_children(theirs: Cell, ours: Cell) -> list[tuple[Cell, Cell]]:
    pairs = [(cell, ours.field_at(index)) for index, cell in theirs.fields.items()]
    return [*pairs, (theirs.pointee, ours.target())] if theirs.pointee else pairs


def _instantiate(work: list[tuple[Cell, Cell]]) -> dict[Cell, Cell]:
    """Gives the second cell of each pair the shape of the first, and returns what each cell became."""
    images: dict[Cell, Cell] = {}
    while work:
        theirs, ours = (cell.root() for cell in work.pop())
        if theirs.is_global or theirs in images:
            unify(images.get(theirs, theirs), ours)
            continue
        images[theirs] = ours
        unify(ours, Cell(theirs.layout, theirs.owners, theirs.is_array))
        work += _matching_children(theirs, ours)
    return images


def _give_same_shape(to: Cell, source: Cell, depth: int) -> None:
    to, source = to.root(), source.root()
    if to is source or depth == 0:
        return
    for one, other in ((to, source), (source, to)):
        # Bytes that fill a struct leave its fields apart.
        if one.root().layout is None or other.root().layout == MIXED:
            unify(one, Cell(other.root().layout))
    to, source = to.root(), source.root()
    if to.pointee or source.pointee:
        unify(to.target(), source.target())
    if to.root().layout == source.root().layout:
        for index in {**to.root().fields, **source.root().fields}:
            _give_same_shape(to.field_at(index), source.field_at(index), depth - 1)
