#!/usr/bin/env -S python3 -B
"""Tests that the cliff search bounds its outputs, notices different answers, and puts the worst query first."""

from __future__ import annotations

import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

from cliff_search import bounds, facts, findings, queries
from cliff_search.engines import Engines, Outcome
from cliff_search.findings import Finding, Pair

START = Pair(0, Outcome(0.1, "aa"), Outcome(0, "aa"))


def matches(query: queries.Query, drawn: facts.Facts, done: int, bound: dict[int, int]) -> Iterator[dict[int, int]]:
    """By nested loops, and without the comparisons."""
    if done == len(query.atoms):
        yield bound
        return
    atom = query.atoms[done]
    for row in [*drawn.early[atom.table], *drawn.late[atom.table]]:
        more = dict(bound)
        if all(more.setdefault(variable, value) == value for variable, value in zip(atom.variables, row)):
            yield from matches(query, drawn, done + 1, more)


class BoundTest(unittest.TestCase):
    def test_no_output_exceeds_the_bound(self) -> None:
        cut = 0
        for query in (query for query in map(queries.draw, range(200)) if len(query.atoms) <= 3):
            drawn = facts.draw(query, 30)
            small = bounds.within(query, drawn, 50)
            rows = {tuple(match[variable] for variable in small.used) for match in matches(small, drawn, 0, {})}
            self.assertLessEqual(len(rows), bounds.output_bound(small, drawn), query)
            self.assertLessEqual(len(rows), 50, query)
            cut += small != query
        self.assertGreater(cut, 0)


class FindingsTest(unittest.TestCase):
    def test_only_finished_runs_can_differ(self) -> None:
        self.assertIn("DIFFER", str(Pair(1, Outcome(1, "aa"), Outcome(1, "bb")).fault))
        self.assertIn("knaster FAILED", str(Pair(1, Outcome(1, error="status 1"), Outcome(3)).fault))
        self.assertIsNone(Pair(1, Outcome(1, "aa"), Outcome(3)).fault)

    def test_the_worst_comes_first_and_the_start_does_not_count(self) -> None:
        quick = Finding(queries.draw(1), [Pair(1, Outcome(0.2, "aa"), Outcome(0.8, "aa"))])
        slow = Finding(queries.draw(2), [Pair(1, Outcome(2.1), Outcome(1, "aa"))])
        headings, *rows = findings.table([quick, slow], START)
        self.assertEqual([(row[0], row[headings.index("net")]) for row in rows], [("2", "<0.5x"), ("1", "8x")])
        self.assertIn("2.00x net", findings.summary([quick, slow], START)[0])

    def test_the_limit_cuts_a_run_short(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            endless = Path(folder) / "endless"
            endless.write_text(f"#!{sys.executable}\nimport time; time.sleep(60)\n")
            endless.chmod(0o700)
            engines = Engines(endless, endless, 1, [1], 0.1)
            self.assertEqual([engines.knaster(Path(folder)), engines.egglog(Path(folder))], [Outcome(0.1)] * 2)


if __name__ == "__main__":
    unittest.main()
