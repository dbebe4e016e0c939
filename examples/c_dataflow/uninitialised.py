"""Uninitialised variables: a fact says that nothing may have been written to a cell yet."""

from __future__ import annotations

from collections.abc import Iterable

from c_dataflow.cells import MIXED, Cell, reachable
from c_dataflow.points_to import PointsTo
from c_dataflow.problem import ZERO, Fact, Flow
from c_dataflow.program import Op, Program, Value
from c_dataflow.translator import Translator

RULE = "uninitialised-read"


class Uninitialised(Translator):
    """Any write that may reach a cell counts as initialising it, so aliasing hides findings rather than adds them."""

    def __init__(self, program: Program) -> None:
        super().__init__(PointsTo(program))

    def begin_function(self) -> None:
        self._interface = set(self.points_to.interface(self.function))
        # A jump can pass over a declaration.
        for value in self.function.instructions():
            if value.op is Op.DECLARE:
                self._declare(value)

    def translate_instruction(self, value: Value) -> None:
        if value.op is Op.DECLARE:
            self._declare(value)
        elif value.op is Op.LOAD:
            address = value.operands[0]
            what = address.name if address.op is Op.LOCAL else "a field" if address.op is Op.FIELD else "memory"
            cells = _tracked([self.points_to.target(address)])
            self.check(cells, RULE, value, f"{what} may be read before it is set")
            # Only the first read on a path is reported.
            self.step(Flow(kills=cells), value, "")
        elif value.op is Op.STORE:
            self.step(Flow(kills=_tracked([self.points_to.target(value.operands[1])])), value, "")
        elif value.op is Op.CALL:
            self._call(value)

    def _declare(self, declaration: Value) -> None:
        variable = declaration.operands[0]
        cell = self.points_to.target(variable)
        if cell.owners != 1 or cell in self._interface:
            return
        in_arrays = {part for each in cell.extent() if each.is_array for part in each.extent()}
        parts = _tracked(part for part in cell.extent() if part not in in_arrays and (part is cell or part.owners == 0))
        flow = Flow(pairs=[(ZERO, part) for part in parts])
        self.step(flow, declaration, f"{variable.name} is declared without a value")

    def _call(self, call: Value) -> None:
        beside, entered = Flow(), []
        for callee in call.callees:
            unseen = call.operands[len(callee.parameters) :]
            beside.kills += _tracked(reachable(self.points_to.target(each) for each in unseen if each.is_pointer))
            if not callee.blocks:
                continue
            flow_in, flow_out = Flow(), Flow()
            for theirs, ours, is_exact in self.points_to.bindings(call, callee):
                is_followed, is_written = is_exact and bool(_tracked([ours])), self.may_write(callee, theirs)
                if is_followed and (is_written or self.may_read(callee, theirs)):
                    flow_in.pairs.append((ours, theirs))
                if is_written:
                    beside.kills += _tracked([ours])
                    flow_out.pairs += [(theirs, ours)] if is_followed else []
            entered.append((callee, flow_in, flow_out))
        self.call(call, entered, beside, "")


def _tracked(cells: Iterable[Cell]) -> list[Fact]:
    return [cell for cell in cells if not (cell.is_global or cell.is_array or cell.layout == MIXED)]
