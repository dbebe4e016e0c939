"""Runs one contender on one workload, and checks and collects what it prints.

A contender is a program whose last arguments are FOLDER REPETITIONS BUDGET_SECONDS THREADS. It answers every query of
the workload in FOLDER, and does so REPETITIONS times or until the budget is spent. It prints JSON objects, one a line:
`query` and `answer` are checked against the workload, and every other field is a sample of the quantity that it names.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path


class BenchmarkError(Exception):
    """A program failed or gave a wrong answer."""


@dataclass
class Measurement:
    contender: str
    threads: int
    samples: dict[str, list[float]] = field(default_factory=dict)
    peak_rss_bytes: int = 0

    @property
    def seconds(self) -> float:
        return self.median("seconds")

    def median(self, quantity: str) -> float:
        return statistics.median(self.samples[quantity])


def wait_for_peak_rss(process: subprocess.Popen[str]) -> int:
    """Reaps the process, and returns the most memory that it or any one of its children ever had resident."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * 1024


def measure(
    contender: str, command: Sequence[str | Path], folder: Path, repetitions: int, budget_seconds: float, threads: int
) -> Measurement:
    arguments = [str(argument) for argument in (*command, folder, repetitions, budget_seconds, threads)]
    measurement = Measurement(contender, threads)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        measurement.peak_rss_bytes = wait_for_peak_rss(process)
    if process.returncode != 0:
        raise BenchmarkError(f"{contender} ended with status {process.returncode}")

    expected = (folder / "expected").read_text().split()
    unanswered = set(range(len(expected)))
    for line in output.splitlines():
        record = json.loads(line)
        if "answer" in record:
            query, answer = record.pop("query"), record.pop("answer")
            if answer != expected[query]:
                raise BenchmarkError(
                    f"{contender} gave a WRONG ANSWER to query {query}: {answer}, not {expected[query]}"
                )
            unanswered.discard(query)
        for quantity, value in record.items():
            measurement.samples.setdefault(quantity, []).append(value)
    if unanswered:
        raise BenchmarkError(f"{contender} did not answer query {min(unanswered)}")
    return measurement
