"""An IFDS problem whose facts are any objects, and its numbering for the daemon."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from c_dataflow.cells import Cell
from c_dataflow.program import Function, Location

Fact = Hashable
ZERO: Fact = "zero"


@dataclass
class Flow:
    kills: list[Fact] = field(default_factory=list)
    pairs: list[tuple[Fact, Fact]] = field(default_factory=list)
    kills_globals: bool = False


@dataclass(frozen=True)
class Note:
    location: Location
    message: str


@dataclass(frozen=True)
class Call:
    site: int
    callee: Function
    after: int
    flow_in: Flow
    flow_out: Flow


@dataclass(frozen=True)
class Check:
    """It is a finding if any of the facts holds at the node."""

    node: int
    facts: tuple[Fact, ...]
    rule: str
    note: Note


@dataclass
class Problem:
    # For each node. The first two nodes of a function are its entry and its exit.
    owners: list[Function] = field(default_factory=list)
    entries: dict[Function, int] = field(default_factory=dict)
    edges: list[tuple[int, int, Flow]] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    seeds: list[tuple[int, Fact]] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    # What happens on the way into a node, or at an entry what its seeds are.
    notes: dict[int, Note] = field(default_factory=dict)
    call_locations: dict[int, Location] = field(default_factory=dict)


class Numbering:
    """`columns` and `global_count` are the fields of a DataflowProblem."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        flows = [flow for _, _, flow in problem.edges]
        flows += [flow for call in problem.calls for flow in (call.flow_in, call.flow_out)]
        mentioned = [fact for flow in flows for fact in (*flow.kills, *(end for pair in flow.pairs for end in pair))]
        mentioned += [fact for check in problem.checks for fact in check.facts] + [fact for _, fact in problem.seeds]
        shared = dict.fromkeys([ZERO, *(fact for fact in mentioned if isinstance(fact, Cell) and fact.is_global)])
        self._shared = {fact: number for number, fact in enumerate(shared)}
        self._locals: dict[Function, dict[Fact, int]] = {function: {} for function in problem.entries}
        self._functions: dict[tuple[frozenset[int], frozenset[tuple[int, int]]], int] = {}
        self.global_count = len(shared) - 1
        # For each check, its (node, fact) pairs.
        self.checked = [
            [(check.node, self._fact(check.node, fact)) for fact in check.facts] for check in problem.checks
        ]
        self.columns = self._columns()

    def _fact(self, node: int, fact: Fact) -> int:
        if fact in self._shared:
            return self._shared[fact]
        own = self._locals[self._problem.owners[node]]
        return own.setdefault(fact, len(self._shared) + len(own))

    def _function(self, flow: Flow, start: int, end: int) -> int:
        kills = [self._fact(start, fact) for fact in flow.kills]
        kills += range(1, len(self._shared)) if flow.kills_globals else ()
        pairs = frozenset((self._fact(start, before), self._fact(end, after)) for before, after in flow.pairs)
        return self._functions.setdefault((frozenset(kills), pairs), len(self._functions))

    def _columns(self) -> dict[str, list[int]]:
        problem = self._problem
        procedures = {function: number for number, function in enumerate(problem.entries)}
        entries = list(problem.entries.values())
        edges = [n for start, end, flow in problem.edges for n in (start, end, self._function(flow, start, end))]
        calls = []
        for call in problem.calls:
            entry = problem.entries[call.callee]
            functions = self._function(call.flow_in, call.site, entry), self._function(call.flow_out, entry, call.site)
            calls += [call.site, procedures[call.callee], call.after, *functions]
        seeds = [n for node, fact in problem.seeds for n in (node, self._fact(node, fact))]
        return {
            "node_counts": [end - start for start, end in pairwise([*entries, len(problem.owners)])],
            "local_fact_counts": [len(own) for own in self._locals.values()],
            "entries": entries,
            "exits": [entry + 1 for entry in entries],
            "edges": edges,
            "calls": calls,
            "flows": [n for (_, pairs), f in self._functions.items() for pair in sorted(pairs) for n in (f, *pair)],
            "kills": [n for (kills, _), f in self._functions.items() for fact in sorted(kills) for n in (f, fact)],
            "seeds": seeds,
        }


assert sys.byteorder == "little", "columns are little-endian"


def pack(column: Iterable[int]) -> bytes:
    return array("I", column).tobytes()


def unpack(column: bytes) -> list[int]:
    return array("I", column).tolist()
