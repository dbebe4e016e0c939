"""Prints a run as it goes, and keeps a copy for machines."""

from __future__ import annotations

import dataclasses
import json
import os
import platform
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from harness import units
from harness.measurement import Measurement
from harness.results import Result
from harness.runner import CORES
from harness.targets import Verdict

_OUTCOMES = {True: "met", False: "MISSED", None: "not judged"}
# A column is left out of a table when no contender has its quantity.
_COLUMNS: Sequence[tuple[str, str, Callable[[float], str]]] = (
    ("device time", "device_seconds", units.duration),
    ("left resident", "resident_seconds", units.duration),
    ("first query", "first_seconds", units.duration),
    ("second solve", "again_seconds", units.duration),
    ("upload/load", "load_seconds", units.duration),
    ("device peak", "device_peak_bytes", units.mebibytes),
    ("facts", "facts", "{:,.0f}".format),
    ("summaries", "summary_bytes", units.mebibytes),
    ("contexts", "contexts", "{:,.0f}".format),
    ("path edges", "path_edges", "{:,.0f}".format),
)


def describe_host() -> dict[str, str]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "processor": f"{model[1] if model else platform.machine()}, {CORES} cores",
        "memory": f"{memory / 2**30:.0f} GiB",
        "system": f"{platform.system()} {platform.release()}",
        "load average at start": f"{os.getloadavg()[0]:.2f}",
    }


class Report:
    def __init__(self, setting: Mapping[str, str], json_path: Path) -> None:
        self._setting = setting
        self._json_path = json_path
        self._cases: dict[str, object] = {}
        self._outcomes: Counter[str] = Counter()
        self._failed: list[str] = []
        self._not_run: list[str] = []
        print_table([[f"{key}:", value] for key, value in setting.items()], indent="")

    def add(self, name: str, result: Result, verdicts: Sequence[Verdict]) -> None:
        print(f"\n{name}")
        _print_measurements(result)
        if result.floor_seconds:
            print(f"  memory alone would take {units.duration(result.floor_seconds)}")
        for line in result.details:
            print(f"  {line}")
        for peer, reason in result.not_run.items():
            print(f"  {peer}: not run ({reason})")
        for error in result.errors:
            print(f"  FAILED: {error}")
        print_table([[_OUTCOMES[verdict.met], verdict.target, verdict.measured] for verdict in verdicts])

        self._outcomes.update(_OUTCOMES[verdict.met] for verdict in verdicts)
        if result.errors:
            self._failed.append(name)
        elif not result.knaster:
            self._not_run.append(name)
        self._cases[name] = {**dataclasses.asdict(result), "targets": [dataclasses.asdict(v) for v in verdicts]}
        # After every case, so that a run that is cut short leaves what it has.
        self._json_path.parent.mkdir(parents=True, exist_ok=True)
        self._json_path.write_text(json.dumps({"setting": self._setting, "cases": self._cases}, indent=1) + "\n")

    def finish(self) -> bool:
        """Returns whether every contender that ran gave the right answers."""
        print("\nTargets: " + ", ".join(f"{self._outcomes[outcome]} {outcome}" for outcome in _OUTCOMES.values()))
        ran = len(self._cases) - len(self._not_run)
        print(f"FAILED: {', '.join(self._failed)}" if self._failed else f"All answers agree in {ran} cases")
        if self._not_run:
            print(f"Not run: {', '.join(self._not_run)}")
        print(f"Samples: {self._json_path}")
        return not self._failed


def _print_measurements(result: Result) -> None:
    measurements = [*result.knaster, *result.peers]
    if not measurements:
        return
    rows = [_cells(measurement, result) for measurement in measurements]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    print_table([headings, *([row[heading] for heading in headings] for row in rows)])


def _cells(measurement: Measurement, result: Result) -> dict[str, str]:
    samples = measurement.samples
    seconds = samples["seconds"]
    return {
        "": measurement.contender,
        "threads": str(measurement.threads),
        "median": units.duration(measurement.seconds),
        "range": f"{units.duration(min(seconds))} to {units.duration(max(seconds))}",
        "n": str(len(seconds)),
        "ratio": units.ratio(measurement.seconds / result.ours.seconds) if result.knaster else "",
        "rate": units.rate(measurement.median("bytes") / measurement.seconds) if "bytes" in samples else "",
        "peak RSS": units.mebibytes(measurement.peak_rss_bytes),
        **{
            heading: spell(measurement.median(quantity)) if quantity in samples else ""
            for heading, quantity, spell in _COLUMNS
        },
    }


def print_table(rows: Sequence[Sequence[str]], indent: str = "  ") -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip(), flush=True)
