"""The targets and the details of the small-calls row. bench/workloads/shapes.h defines its calls."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from pathlib import Path

from harness import units
from harness.results import Result
from harness.targets import Target, Verdict

ROW = "small-calls"
IN_MEMORY = "small-calls"
DURABLE = "durable-small-calls"
CALLS = ("add and run 2", "check", "union", "push and pop", "print a size", "search", "extract")
EMPTY_CALL = "an empty call"
BARE_SYNC = "a bare sync"

_SYNCS = 31
_PAGE = bytes(4096)


def time_bare_syncs(folder: Path) -> list[float]:
    """The least that a durable change can do: append a page to a file, and wait for the disk."""
    samples = []
    with (folder / "bare-sync").open("wb", buffering=0) as file:
        for _ in range(_SYNCS):
            start = time.perf_counter()
            file.write(_PAGE)
            os.fdatasync(file)
            samples.append(time.perf_counter() - start)
    return samples


def near_an_empty_call(call: str, durable: bool) -> Target:
    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        ours = result.ours
        limit = 2 * ours.median(EMPTY_CALL) + (2 * ours.median(BARE_SYNC) if durable else 0)
        target = f"{call} within 2 empty calls{' and 2 syncs' if durable else ''}"
        measured = ours.median(call)
        return Verdict(target, f"{units.duration(measured)} against {units.duration(limit)}", measured <= limit)

    return judge


def call_within(call: str, seconds: float) -> Target:
    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        measured = result.ours.median(call)
        return Verdict(f"{call} within {units.duration(seconds)}", units.duration(measured), measured <= seconds)

    return judge


def details(result: Result) -> list[str]:
    """Each call's median, beside that of the peer at the thread count that is best for that call."""
    lines = []
    for call in (EMPTY_CALL, BARE_SYNC, *CALLS):
        if call not in result.ours.samples:
            continue
        theirs = sorted((peer.median(call), peer.contender) for peer in result.peers if call in peer.samples)
        beside = f", {theirs[0][1]} {units.duration(theirs[0][0])}" if theirs else ""
        lines.append(f"{call}: {units.duration(result.ours.median(call))}{beside}")
    return lines
