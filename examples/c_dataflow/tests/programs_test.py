"""The findings in programs/ are just the lines marked FINDS. Those marked LOOK-ALIKE need context sensitivity."""

from __future__ import annotations

import re
import unittest
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path

from c_dataflow import options
from c_dataflow.daemon import Client, Pair
from c_dataflow.findings import find
from c_dataflow.main import make_problem
from c_dataflow.problem import Numbering
from c_dataflow.reader import read_program
from c_dataflow.tests.support import BACKEND, PROGRAMS, server


def marked(files: Iterable[Path], marker: str) -> set[tuple[str, int, str]]:
    return {
        (file.name, number, found[1].strip())
        for file in files
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if (found := re.search(f"// {marker}(.*)", line))
    }


def reach_without_contexts(numbering: Numbering) -> set[Pair]:
    """Plain reachability in the exploded supergraph, where a callee returns to every caller."""
    columns = numbering.columns
    kills = set(batched(columns["kills"], 2, strict=True))
    yields = defaultdict(list)
    for function, before, after in batched(columns["flows"], 3, strict=True):
        yields[function, before].append(after)
    # (to, function, whether local facts pass)
    edges = defaultdict(list)
    for start, end, function in batched(columns["edges"], 3, strict=True):
        edges[start].append((end, function, True))
    for site, callee, after, flow_in, flow_out in batched(columns["calls"], 5, strict=True):
        edges[site].append((columns["entries"][callee], flow_in, False))
        edges[columns["exits"][callee]].append((after, flow_out, False))
    work = [(node, fact) for node, fact in batched(columns["seeds"], 2, strict=True)]
    reached: set[Pair] = set()
    while work:
        node, fact = work.pop()
        if (node, fact) not in reached:
            reached.add((node, fact))
            for end, function, locals_pass in edges[node]:
                passes = (locals_pass or fact <= numbering.global_count) and (function, fact) not in kills
                work += [(end, after) for after in yields[function, fact] + [fact] * passes]
    return reached


class ProgramsTest(unittest.TestCase):
    def check(self, files: Sequence[Path], look_alikes: int = 0) -> None:
        program, defaults = read_program(files), options.parse([str(files[0])])
        found, found_without_contexts = set(), set()
        with closing(Client(server())) as client:
            for analysis in options.ANALYSES:
                problem = make_problem(analysis, program, defaults)
                numbering = Numbering(problem)
                for finding in find(problem, numbering, client):
                    found.add((finding.note.location.file.name, finding.note.location.line, finding.rule))
                    self.assertRegex(finding.path[0].note.message, "^input (comes|enters)|declared without a value")
                reached = reach_without_contexts(numbering)
                for check, pairs in zip(problem.checks, numbering.checked, strict=True):
                    if not reached.isdisjoint(pairs):
                        found_without_contexts.add((check.note.location.file.name, check.note.location.line, ""))
            self.assertEqual(client.backend, BACKEND)
        self.assertEqual(found, marked(files, "FINDS"))
        self.assertEqual(len(marked(files, "LOOK-ALIKE") & found_without_contexts), look_alikes)

    def test_callers_of_one_function_stay_apart(self) -> None:
        self.check([PROGRAMS / "contexts.c"], look_alikes=5)

    def test_flows_through_memory(self) -> None:
        self.check([PROGRAMS / "memory.c"])

    def test_flows_through_the_library_and_function_pointers(self) -> None:
        self.check([PROGRAMS / "calls.c"])

    def test_uninitialised_variables(self) -> None:
        self.check([PROGRAMS / "uninitialised.c"], look_alikes=1)

    def test_files_are_linked_in_either_order(self) -> None:
        files = [PROGRAMS / "linked/input.c", PROGRAMS / "linked/use.c"]
        self.check(files)
        self.check(files[::-1])
