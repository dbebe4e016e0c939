#!/usr/bin/env -S python3 -B
"""Tests that the harness refuses wrong answers, that its targets can be missed, and that the page says so."""

import dataclasses
import json
import sys
import tempfile
import unittest
from pathlib import Path

from harness import floors, page, small_calls, targets
from harness.measurement import BenchmarkError, Measurement, measure
from harness.results import Result

FIRST = {"query": 0, "answer": "aa", "seconds": 1}
SECOND = {"query": 1, "answer": "bb", "seconds": 3}


def measure_contender(*records: object, then: str = "") -> Measurement:
    lines = "\n".join(json.dumps(record) for record in records)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "expected").write_text("aa\nbb\n")
        return measure("fake", [sys.executable, "-c", f"print({lines!r}); {then}"], Path(folder), 1, 1, 1)


def took(seconds: float, contender: str = "knaster", threads: int = 2, memory: int = 1) -> Measurement:
    return Measurement(contender, threads, {"seconds": [seconds], "device_peak_bytes": [memory]}, memory)


class MeasureTest(unittest.TestCase):
    def test_collects_samples_and_peak_memory(self) -> None:
        measurement = measure_contender(FIRST, SECOND, then="b'x' * (100 << 20)")
        self.assertEqual(measurement.seconds, 2)
        self.assertGreater(measurement.peak_rss_bytes, 100 << 20)

    def test_refuses_a_wrong_answer_among_right_ones(self) -> None:
        with self.assertRaisesRegex(BenchmarkError, "WRONG ANSWER to query 1"):
            measure_contender(FIRST, SECOND, {**SECOND, "answer": "aa"})

    def test_refuses_an_unanswered_query(self) -> None:
        with self.assertRaisesRegex(BenchmarkError, "did not answer query 1"):
            measure_contender(FIRST)

    def test_refuses_a_failed_contender(self) -> None:
        with self.assertRaisesRegex(BenchmarkError, "status 3"):
            measure_contender(FIRST, SECOND, then="raise SystemExit(3)")


class TargetTest(unittest.TestCase):
    def test_a_ratio_is_against_the_fastest_peer(self) -> None:
        result = Result([took(1, memory=10)], [took(9, "egg", memory=30), took(7, "egglog", memory=29)])
        self.assertIs(targets.faster(8)(result, {}).met, False)
        self.assertIs(targets.leaner(3)(result, {}).met, False)
        self.assertIs(targets.faster(8, than="egg")(result, {}).met, True)
        self.assertIs(targets.leaner(3, than="egg")(result, {}).met, True)

    def test_a_missing_peer_might_have_been_the_fastest(self) -> None:
        result = Result([took(1)], [took(9, "egg")], not_run={"egglog": "not chosen"})
        self.assertIsNone(targets.faster(8)(result, {}).met)

    def test_a_mean_is_geometric_and_needs_every_case(self) -> None:
        results = {"a": Result([took(1)], [took(1, "egglog")]), "b": Result([took(1)], [took(8, "egglog")])}
        self.assertIs(targets.faster_in_the_mean(2.8, "ab")(results["b"], results).met, True)
        self.assertIs(targets.faster_in_the_mean(3, "ab")(results["b"], results).met, False)
        self.assertIsNone(targets.faster_in_the_mean(1, "abc")(results["b"], results).met)

    def test_only_a_durable_call_may_wait_for_syncs(self) -> None:
        def met(seconds: float, durable: bool) -> bool | None:
            samples = {"union": [seconds], small_calls.EMPTY_CALL: [1.0], small_calls.BARE_SYNC: [10.0]}
            target = small_calls.near_an_empty_call("union", durable)
            return target(Result([Measurement("knaster", 2, samples)]), {}).met

        self.assertEqual([met(2, False), met(2.1, False), met(22, True), met(22.1, True)], [True, False, True, False])

    def test_an_sdk_may_take_twice_as_long(self) -> None:
        result = Result([took(1)], [took(1.9, "rust-sdk"), took(2.1, "python-sdk")])
        self.assertIs(targets.keeps_up("rust-sdk", 0.5)(result, {}).met, True)
        self.assertIs(targets.keeps_up("python-sdk", 0.5)(result, {}).met, False)

    def test_the_second_core(self) -> None:
        target = targets.second_core_gain(1.6)
        self.assertIs(target(Result([took(1.7, threads=1), took(1)]), {}).met, True)
        self.assertIs(target(Result([took(1.5, threads=1), took(1)]), {}).met, False)
        self.assertIsNone(target(Result([took(1)]), {}).met)

    def test_growth_counts_time_and_memory(self) -> None:
        target, earlier = targets.growth_over("base", 13), {"base": Result([took(1)])}
        self.assertIs(target(Result([took(13, memory=13)]), earlier).met, True)
        self.assertIs(target(Result([took(14, memory=10)]), earlier).met, False)
        self.assertIs(target(Result([took(10, memory=14)]), earlier).met, False)

    def test_bytes_a_fact_go_by_the_whole_process(self) -> None:
        def met(rss: int) -> bool | None:
            ours = Measurement("knaster", 2, {"facts": [10], "device_peak_bytes": [1]}, rss)
            return targets.bytes_a_fact(24)(Result([ours]), {}).met

        self.assertEqual([met(240), met(241)], [True, False])

    def test_memory_must_shrink_with_the_contexts(self) -> None:
        def reached(contexts: int, memory: int) -> Result:
            return Result([Measurement("knaster", 2, {"contexts": [contexts], "summary_bytes": [memory]})])

        target, earlier = targets.memory_follows_contexts("base", 1.5), {"base": reached(100, 1000)}
        self.assertIs(target(reached(10, 140), earlier).met, True)
        self.assertIs(target(reached(10, 160), earlier).met, False)


class PageTest(unittest.TestCase):
    BLOCK = "<!-- bench/publish writes the {0} table from here -->\nold {0}\n<!-- to here -->\n"
    DOCUMENT = f"before\n{BLOCK.format('GPU')}{BLOCK.format('CPU')}after\n"

    def samples(self, result: Result, case: str = "ring", **setting: str) -> dict[str, object]:
        usual = {"processor": "P", "memory": "1 GiB", "knaster": "1", "workloads": "full sizes", "peers": "egg 1"}
        verdicts = [dataclasses.asdict(targets.faster(factor)(result, {})) for factor in (2, 5)]
        return {"setting": usual | setting, "cases": {case: {**dataclasses.asdict(result), "targets": verdicts}}}

    def test_the_later_run_replaces_the_table_and_shows_its_miss(self) -> None:
        earlier = self.samples(Result([took(1)], [took(9, "egg")]))
        later = self.samples(Result([took(3, threads=1), took(2)], [took(8, "egg")], floor_seconds=0.5))
        lines = page.with_table(self.DOCUMENT, *page.read([earlier, later])).splitlines()
        row = r"| ring | 2 s\* | 500 ms | egg 8 s\* | 4.00x | 1.50x | 0 MiB, 0 MiB | 5x the speed of the fastest peer |"
        self.assertEqual([lines[0], *lines[-4:]], ["before", row, "", "<!-- to here -->", "after"])
        self.assertEqual([line for line in lines if line.startswith("old")], ["old GPU"])

    def test_a_partial_run_changes_only_its_rows(self) -> None:
        runs = [self.samples(Result([took(1)], [took(9, "egg")]), case) for case in ("ac-sum/11", "math", "bfs/grid")]
        whole = page.with_table(self.DOCUMENT, *page.read(runs))
        later = [
            self.samples(Result([took(1)], [took(3, "egglog")]), case, peers="egglog 3") for case in ("math", "ring")
        ]
        document = page.with_table(whole, *page.read(later))
        self.assertEqual(
            [dataclasses.astuple(bar) for bar in page.bars(document)],
            [
                ("ac-sum/11", "egg", 9, False),
                ("ring", "egglog", 3, True),
                ("math", "egglog", 3, True),
                ("bfs/grid", "egg", 9, False),
            ],
        )
        gone = set(whole.splitlines()) - set(document.splitlines())
        self.assertEqual(sorted(line[:7] for line in gone), ["Knaster", "| math "])
        self.assertIn("Peers: egg 1, egglog 3.", document)

    def test_rows_of_two_machines_share_no_table(self) -> None:
        document = page.with_table(self.DOCUMENT, *page.read([self.samples(Result([took(1)]), "math")]))
        setting, rows = page.read([self.samples(Result([took(1)]), processor="Q")])
        with self.assertRaisesRegex(ValueError, "differ in processor: P"):
            page.with_table(document, setting, rows)
        self.assertNotIn("| math |", page.with_table(document, setting, rows, alone=True))

    def test_a_gpu_has_a_table_of_its_own(self) -> None:
        ours = Measurement("knaster", 2, {"seconds": [2, 2], "device_seconds": [1], "resident_seconds": [0.5]})
        run = self.samples(Result([ours], [took(8, "egg")]), knaster="1 on cuda (G)")
        document = page.with_table(self.DOCUMENT, *page.read([run]))
        self.assertIn(r"| ring | 2 s | 500 ms | egg 8 s\* | 2x the speed", document)
        self.assertIn("| 4.00x the speed of egg; 4.00x the speed of egg, **missed** |", document)
        self.assertEqual([line for line in document.splitlines() if line.startswith("old")], ["old CPU"])

    def test_refuses_what_would_mislead(self) -> None:
        good = Result([took(1)])
        for runs, reason in (
            ([self.samples(good), self.samples(good, processor="Q")], "differ in processor"),
            ([self.samples(good, workloads="quick sizes")], "tiny sizes"),
            ([self.samples(Result([took(1)], errors=["wrong"]))], "failed: ring"),
        ):
            with self.assertRaisesRegex(ValueError, reason):
                page.read(runs)

    def test_a_floor_is_the_slowest_kind_of_access(self) -> None:
        table = {"scattered_seconds": 2, "dependent_seconds": 10}
        self.assertEqual(floors.Traffic(100, 3, 1).seconds(1, table), 50)
        self.assertEqual(floors.Traffic(100, 30, 1).seconds(1, table), 60)
        self.assertEqual(floors.Traffic(100, 30, 7).seconds(1, table), 70)


if __name__ == "__main__":
    unittest.main()
