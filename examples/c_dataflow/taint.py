"""Taint: a fact says that a cell, a parameter or the result of a call holds input."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from c_dataflow import library
from c_dataflow.cells import SCALAR, Cell
from c_dataflow.library import Place
from c_dataflow.points_to import PointsTo
from c_dataflow.problem import ZERO, Fact, Flow, Note
from c_dataflow.program import Function, Op, Program, Value
from c_dataflow.translator import Translator

_RESULT: Fact = "result"


@dataclass(frozen=True)
class Policy:
    sources: Sequence[Place]
    # Parameters that hold input when their function is entered from outside.
    inputs: Sequence[Place]
    # By rule.
    sinks: Mapping[str, Sequence[Place]]
    sanitizers: Sequence[str]


class Taint(Translator):
    def __init__(self, program: Program, policy: Policy) -> None:
        super().__init__(PointsTo(program, policy.sanitizers))
        self._policy = policy
        self._sinks: dict[str, list[tuple[str, Place]]] = {}
        for rule, places in policy.sinks.items():
            for place in places:
                self._sinks.setdefault(place.function, []).append((rule, place))

    def begin_function(self) -> None:
        function = self.function
        # The facts that each register is made of. A register lives only within one expression, so it needs no fact.
        self._origins: dict[Value, list[Fact]] = {parameter: [parameter] for parameter in function.parameters}
        self._interface = set(self.points_to.interface(function))
        entry = self.problem.entries[function]
        for place in self._policy.inputs:
            if place.function == function.name:
                self.problem.seeds += [(entry, fact) for fact in self._held(place.among(function.parameters, function))]
                self.problem.notes[entry] = Note(function.location, f"input enters as an argument of {function.name}")

    def translate_instruction(self, value: Value) -> None:
        if value.op is Op.LOAD:
            self._origins[value] = [self.points_to.target(value.operands[0])]
        elif value.op is Op.COMBINE:
            self._origins[value] = self._made_of(value.operands)
        elif value.op in (Op.FIELD, Op.ELEMENT):
            self._origins[value] = self._made_of(value.operands[:1])
        elif value.op is Op.STORE:
            self._store(value)
        elif value.op is Op.RETURN:
            self.step(Flow(pairs=[(fact, _RESULT) for fact in self._made_of(value.operands)]), value, "it is returned")
        elif value.op is Op.CALL:
            self._origins[value] = [] if value.is_void else [value]
            self._call(value)

    def _made_of(self, values: Iterable[Value]) -> list[Fact]:
        return list({fact: None for value in values for fact in self._origins.get(value, ())})

    def _held(self, values: Iterable[Value]) -> list[Fact]:
        """Of a pointer, this is the memory that it points to."""
        facts: list[Fact] = []
        for value in values:
            facts += self.points_to.target(value).contents() if value.is_pointer else self._made_of([value])
        return facts

    def _written(self, values: Iterable[Value], call: Value) -> list[Fact]:
        """A callee cannot change an argument that is passed by value."""
        return self._held(value for value in values if value.is_pointer or value is call)

    def _store(self, store: Value) -> None:
        stored, address = store.operands
        cell = self.points_to.target(address)
        is_variable = address.op is Op.GLOBAL or (address.op is Op.LOCAL and cell not in self._interface)
        overwrites = is_variable and cell.owners == 1 and cell.layout == SCALAR and not cell.is_array
        flow = Flow([cell] if overwrites else [], [(fact, cell) for fact in self._made_of([stored])])
        if address.op is Op.LOCAL and (stored.op is Op.PARAMETER or not address.name):
            # The compiler's own copy, which is no step in the source.
            message = ""
        elif address.op in (Op.LOCAL, Op.GLOBAL):
            message = f"it is assigned to {address.name}"
        else:
            message = "it is stored in memory"
        self.step(flow, store, message)

    def _call(self, call: Value) -> None:
        beside, entered, message = Flow(kills=self._made_of([call])), [], ""
        for callee in call.callees:
            for rule, place in self._sinks.get(callee.name, ()):
                for number, argument in enumerate(place.of(call, callee), place.argument):
                    self.check(self._held([argument]), rule, call, f"input reaches argument {number} of {callee.name}")
            if self.points_to.enters(callee):
                entered.append((callee, *self._enter(call, callee)))
            elif callee.name not in self._policy.sanitizers:
                beside.pairs += self._assumed_pairs(call, callee)
                message = message or f"it passes through {callee.name}"
            for place in self._policy.sources:
                if place.function == callee.name:
                    beside.pairs += [(ZERO, fact) for fact in self._written(place.of(call, callee), call)]
                    message = f"input comes from {callee.name}"
        self.call(call, entered, beside, message)

    def _enter(self, call: Value, callee: Function) -> tuple[Flow, Flow]:
        flow_in, flow_out = Flow(), Flow(pairs=[(_RESULT, fact) for fact in self._made_of([call])])
        for parameter, argument in zip(callee.parameters, call.operands, strict=False):
            flow_in.pairs += [(fact, parameter) for fact in self._made_of([argument])]
        for theirs, ours, _ in self.points_to.bindings(call, callee):
            if self.may_read(callee, theirs):
                flow_in.pairs.append((ours, theirs))
            if self.may_write(callee, theirs):
                flow_out.pairs.append((theirs, ours))
        return flow_in, flow_out

    def _assumed_pairs(self, call: Value, callee: Function) -> Iterable[tuple[Fact, Fact]]:
        if callee.name in library.BLOCK_COPIES and len(call.operands) >= 2:
            return _copied(self.points_to.target(call.operands[1]), self.points_to.target(call.operands[0]))
        if callee.name in library.TRANSFERS:
            source, target = library.TRANSFERS[callee.name]
            return product(self._held(source.of(call, callee)), self._written(target.of(call, callee), call))
        if callee.name in library.RETURN_NO_INPUT:
            return ()
        return product(self._held(call.operands), self._held([call]))


def _copied(source: Cell, target: Cell) -> list[tuple[Fact, Fact]]:
    pairs: dict[tuple[Fact, Fact], None] = {}
    work = [(source, target)]
    while work:
        source, target = (cell.root() for cell in work.pop())
        if (source, target) in pairs:
            continue
        if source.layout == target.layout and source.fields.keys() == target.fields.keys():
            pairs[source, target] = None
            work += [(cell, target.fields[index]) for index, cell in source.fields.items()]
        else:
            pairs.update(dict.fromkeys(product(source.extent(), target.extent())))
    return list(pairs)
