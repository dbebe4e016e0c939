"""What both analyses share: the nodes and edges of a program's control flow."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence

from c_dataflow.points_to import PointsTo
from c_dataflow.problem import ZERO, Call, Check, Fact, Flow, Note, Problem
from c_dataflow.program import Function, Location, Op, Value


class Translator(ABC):
    """Only an instruction that changes facts gets a node."""

    # Where the translation stands.
    group: set[Function]
    function: Function
    _node: int

    def __init__(self, points_to: PointsTo) -> None:
        self.points_to = points_to
        self.problem = Problem()
        # The facts that each function, with its callees, looks at and changes. The others need not enter it.
        self.reads: defaultdict[Function, set[Fact]] = defaultdict(set)
        self.writes: defaultdict[Function, set[Fact]] = defaultdict(set)
        self._returning: set[Function] = set()

    def translate(self, roots: Iterable[Function]) -> Problem:
        for group in self.points_to.groups:
            self._returning.update(f for f in group if any(value.op is Op.RETURN for value in f.instructions()))
            self.group = set(group)
            for self.function in group:
                self._translate_function()
        self.problem.seeds += [(self.problem.entries[root], ZERO) for root in roots]
        return self.problem

    @abstractmethod
    def begin_function(self) -> None: ...

    @abstractmethod
    def translate_instruction(self, value: Value) -> None: ...

    def step(self, flow: Flow, value: Value, message: str) -> None:
        if flow.kills or flow.pairs:
            self._record(flow)
            start = self._advance(value, message)
            self.problem.edges.append((start, self._node, flow))

    def call(self, call: Value, entered: Sequence[tuple[Function, Flow, Flow]], beside: Flow, message: str) -> None:
        """`entered` has the flows into and out of each callee, and `beside` is the call-to-return flow."""
        if not entered:
            self.step(beside, call, message)
            return
        self._record(beside)
        site = self._advance(call, message)
        self.problem.call_locations[site] = self.locate(call)
        for callee, flow_in, flow_out in entered:
            self.reads[self.function].update(before for before, _ in flow_in.pairs)
            self.writes[self.function].update(after for _, after in flow_out.pairs)
            self.problem.calls.append(Call(site, callee, self._node, flow_in, flow_out))
        beside.kills_globals = len(entered) == len(call.callees)
        if not beside.kills_globals or not self._returning.isdisjoint(call.callees):
            self.problem.edges.append((site, self._node, beside))

    def check(self, facts: Iterable[Fact], rule: str, value: Value, message: str) -> None:
        if facts := tuple(dict.fromkeys(facts)):
            self.reads[self.function].update(facts)
            self.problem.checks.append(Check(self._node, facts, rule, Note(self.locate(value), message)))

    def may_read(self, callee: Function, fact: Fact) -> bool:
        return callee in self.group or fact in self.reads[callee]

    def may_write(self, callee: Function, fact: Fact) -> bool:
        return callee in self.group or fact in self.writes[callee]

    def locate(self, value: Value) -> Location:
        return value.location or self.function.location

    def _record(self, flow: Flow) -> None:
        self.reads[self.function].update(before for before, _ in flow.pairs)
        self.writes[self.function].update(flow.kills, (after for _, after in flow.pairs))

    def _new_node(self) -> int:
        self.problem.owners.append(self.function)
        return len(self.problem.owners) - 1

    def _advance(self, value: Value, message: str) -> int:
        """Moves on to a new node, and returns the one before."""
        before, self._node = self._node, self._new_node()
        self.problem.notes[self._node] = Note(self.locate(value), message)
        return before

    def _translate_function(self) -> None:
        self._node = self.problem.entries[self.function] = self._new_node()
        exit_node = self._new_node()
        self.begin_function()
        # Nothing jumps to the first block.
        heads = {self.function.blocks[0]: self._node} | {block: self._new_node() for block in self.function.blocks[1:]}
        for block, self._node in heads.items():
            for value in block.instructions:
                self.translate_instruction(value)
            ends = [heads[successor] for successor in block.successors]
            for end in [exit_node] if block.instructions[-1].op is Op.RETURN else dict.fromkeys(ends):
                self.problem.edges.append((self._node, end, Flow()))
