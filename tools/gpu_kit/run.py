#!/usr/bin/env python3
"""Runs the CUDA tests, compute-sanitizer and the benchmarks on this host, and writes FOLDER/report.txt.

The status is 0 when every step passed, 1 when one failed, and 3 when none failed but some did not run to the end.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import outcomes
from outcomes import CUT_SHORT, FAILED, NOT_RUN, PASSED, Ending, Outcome, run_until

KIT = Path(__file__).resolve().parent
SANITIZERS = ("memcheck", "racecheck", "initcheck", "synccheck")
SANITIZED_TESTS = "//tests/kernels"
# The most that a phase may take of the whole time. The benchmarks get what is left.
TESTS_SHARE = 0.25
SANITIZERS_SHARE = 0.2
WORKERS = max(len(os.sched_getaffinity(0)) // 2, 2)
# Processes take turns on a GPU, and under a sanitizer each turn is long.
SANITIZER_WORKERS = 2
# The H100 targets of these rows name no peer, and theirs would take most of the time.
ROWS_ALONE = (
    "rebuild-wide",
    "rebuild-deep",
    "rebuild-small-edit",
    "load-facts",
    "datalog",
    "bfs",
    "explode",
    "regions",
    "one-line",
    "service",
)
LOG_CHARACTERS = 20_000


class Kit:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.manifest = json.loads((KIT / "manifest.json").read_text())
        self.end = time.monotonic() + options.seconds
        self.environment = {**os.environ, "TMPDIR": str(scratch), "PYTHONUNBUFFERED": "1"}
        self.environment.pop("KNASTER_SERVER", None)
        self.cuda = os.environ.get("CUDA_HOME", "/usr/local/cuda")
        # For NVRTC, which is too large for the kit. The kit's own libraries still come first.
        folders = [os.environ.get("LD_LIBRARY_PATH"), f"{self.cuda}/lib64", f"{self.cuda}/lib"]
        self.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))

    def steps(self) -> Iterator[Outcome]:
        device = self.probe()
        yield device
        if device.state != PASSED:
            yield from (Outcome(step, NOT_RUN, "no usable GPU") for step in ("tests", "sanitizers", "benchmarks"))
            return
        simulated = "cudasim" in device.log
        only = self.options.only
        if only in (None, "tests"):
            yield from self.tests()
        if only in (None, "sanitizers"):
            yield from self.sanitizers(simulated)
        if only in (None, "benchmarks"):
            yield from self.benchmarks(simulated or self.options.quick)

    def benchmarks(self, quick: bool) -> Iterator[Outcome]:
        rows = self.manifest["rows"]
        yield self.benchmark("alone", ["--no-peers", *ROWS_ALONE], quick)
        yield self.benchmark("crossover", ["--crossover"], quick)
        yield self.benchmark("beside-peers", [row for row in rows if row not in ROWS_ALONE], quick)

    def deadline(self, share: float) -> float:
        if self.options.only:
            return float(self.end)
        return float(min(time.monotonic() + share * self.options.seconds, self.end))

    def probe(self) -> Outcome:
        deadline = self.deadline(0.1)
        info = run_until(deadline, [KIT / "bin/knaster", "--backend", "cuda", "info"], self.environment)
        driver = run_until(deadline, ["nvidia-smi"], self.environment)
        state = PASSED if info.status == 0 else FAILED
        return Outcome("device", state, "simulated" if "cudasim" in info.output else "", info.output + driver.output)

    def run_test(self, test: dict[str, Any], deadline: float, wrapper: Sequence[str] = ()) -> Ending:
        runfiles = KIT / "runfiles"
        environment = {
            **self.environment,
            **test["environment"],
            "KNASTER_TEST_BACKEND": "cuda",
            "KNASTER_TEST_DAEMON": str(KIT / "bin/knasterd"),
            "RUNFILES_DIR": str(runfiles),
            "TEST_SRCDIR": str(runfiles),
            "TEST_WORKSPACE": "knaster",
            "TEST_TMPDIR": tempfile.mkdtemp(dir=self.scratch),
        }
        program, *arguments = test["command"]
        folder = runfiles / "knaster"
        return run_until(deadline, [*wrapper, folder / program, *arguments], environment, folder)

    def tests(self) -> Iterator[Outcome]:
        deadline = self.deadline(TESTS_SHARE)

        def run(test: dict[str, Any]) -> Outcome:
            if time.monotonic() >= deadline:
                return Outcome(f"test {test['label']}", NOT_RUN, "out of time")
            return outcomes.of_test(f"test {test['label']}", self.run_test(test, deadline))

        with ThreadPoolExecutor(WORKERS) as pool:
            yield from pool.map(run, self.manifest["tests"])

    def sanitizers(self, simulated: bool) -> Iterator[Outcome]:
        sanitizer = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=f"{self.cuda}/bin")
        tests = [test for test in self.manifest["tests"] if test["label"].startswith(SANITIZED_TESTS)]
        if simulated or not sanitizer or not tests:
            reason = "needs a real GPU" if simulated else "no kernel test" if sanitizer else "no compute-sanitizer"
            yield from (Outcome(tool, NOT_RUN, reason) for tool in SANITIZERS)
            return
        jobs = [(tool, test) for test in tests for tool in SANITIZERS]
        deadline = self.deadline(SANITIZERS_SHARE)

        def run(index: int) -> Outcome:
            tool, test = jobs[index]
            # An even share of what is left, so that a slow tool cannot starve the others.
            turns_left = -(-(len(jobs) - index) // SANITIZER_WORKERS)
            now = time.monotonic()
            # Tests provoke errors of the CUDA API on purpose.
            wrapper = [sanitizer, f"--tool={tool}", "--error-exitcode=1", "--report-api-errors=no"]
            # A table is copied with the room that it has yet to use. A kernel that reads such room is still found.
            wrapper += ["--check-api-memory-access=no"] if tool == "initcheck" else []
            ending = self.run_test(test, now + (deadline - now) / turns_left, wrapper)
            return outcomes.of_sanitized_test(f"{tool} {test['label']}", ending)

        with ThreadPoolExecutor(SANITIZER_WORKERS) as pool:
            yield from pool.map(run, range(len(jobs)))

    def benchmark(self, name: str, arguments: Sequence[str], quick: bool) -> Outcome:
        step = f"benchmarks {name}"
        command = [sys.executable, "-B", f"{KIT}/bench/run", "--backend=cuda", "--budget=2", *arguments]
        command += [f"--programs={KIT}/bin", f"--workloads={self.scratch}/workloads"]
        command += ["--soak-seconds=10", f"--json={self.options.folder}/{name}.json"]
        ending = run_until(self.end, command + (["--quick", "--repetitions=1"] if quick else []), self.environment)
        if ending.status is None and "FAILED" not in ending.output:
            return Outcome(step, CUT_SHORT, "out of time; cases that are not below did not run", ending.output)
        totals = [line for line in ending.output.splitlines() if line.startswith("Targets:")]
        detail = "; ".join(["tiny sizes" if quick else "full sizes", *totals])
        return Outcome(step, PASSED if ending.status == 0 else FAILED, detail, ending.output)


def summary(outcome: Outcome) -> str:
    return f"{outcome.state:10} {outcome.step}" + (f" ({outcome.detail})" if outcome.detail else "")


def write_report(path: Path, heading: str, steps: Sequence[Outcome]) -> None:
    logs = [f"\n== {step.step}\n{step.log[-LOG_CHARACTERS:]}" for step in steps if step.log]
    path.write_text("\n".join([heading, "", *map(summary, steps), *logs]) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve(), metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=465, help="for the whole run (default: %(default)s)")
    parser.add_argument("--only", choices=("tests", "sanitizers", "benchmarks"), help="give all the time to one step")
    parser.add_argument("--quick", action="store_true", help="tiny benchmarks, as on the simulator")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in ("alone", "beside-peers"):
        (options.folder / f"{name}.json").unlink(missing_ok=True)
    report = options.folder / "report.txt"

    start = time.monotonic()
    steps: list[Outcome] = []
    with tempfile.TemporaryDirectory(prefix="kit-") as scratch:
        kit = Kit(options, Path(scratch))
        title = f"Knaster GPU kit, build {kit.manifest['build']}"
        for step in kit.steps():
            steps.append(step)
            print(summary(step), flush=True)
            write_report(report, f"{title}\nThe run did not reach its end.", steps)
    counts = Counter(step.state for step in steps)
    totals = ", ".join(f"{counts[state]} {state.lower()}" for state in (PASSED, FAILED, CUT_SHORT, NOT_RUN))
    totals = f"Steps: {totals}, in {time.monotonic() - start:.0f} s"
    write_report(report, f"{title}\n{totals}", steps)
    print(f"{totals}\nReport: {report}")
    if counts[FAILED]:
        return 1
    return 0 if counts[PASSED] == len(steps) else 3


if __name__ == "__main__":
    sys.exit(main())
