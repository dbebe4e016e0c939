"""The cases of the service row. Their driver checks its own answers, and reads only a size from its folder."""

from __future__ import annotations

import os
import statistics
import struct
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness import units
from harness.daemon import folder_on_disk, private_daemon
from harness.measurement import Measurement, measure
from harness.results import Result
from harness.targets import Target, Verdict

ROW = "service"
SOAK = "soak"
LARGE_IMAGE = "store-large-image"

_SOAK_MEMORY_LIMIT = "128MiB"
_SECONDS_BETWEEN_SAMPLES = 0.25
_PERIODS = 10


def run(programs: Mapping[str, Path], backend: str, threads: int, operation: str, size: int, result: Result) -> None:
    with folder_on_disk() as folder:
        (folder / "size").write_bytes(struct.pack("<I", size))
        (folder / "expected").touch()
        flags = ["--data-dir", str(folder / "data"), "--log-level", "warning"]
        if operation == SOAK:
            flags += ["--memory-limit", _SOAK_MEMORY_LIMIT]

        def with_new_daemon(step: str) -> Measurement:
            with private_daemon(programs["knasterd"], backend, threads, flags) as daemon, _sampled(daemon.pid) as rss:
                command: list[str | Path] = [programs["driver"], daemon.address, backend, step]
                measurement = measure("knaster", command, folder, 1, 0, threads)
            measurement.peak_rss_bytes = daemon.peak_rss_bytes
            measurement.samples["rss_bytes"] = rss
            return measurement

        ours = with_new_daemon(operation)
        result.knaster.append(ours)
        result.details += _latencies(ours)
        if operation == SOAK:
            result.details += _soak_details(ours)
        if operation == LARGE_IMAGE:
            again = with_new_daemon("fetch-large-image")
            ours.samples["after_restart_seconds"] = again.samples["seconds"]
            result.details.append(f"{size} MiB intact, and again after a restart in {units.duration(again.seconds)}")


def memory_stays_flat(slack: float) -> Target:
    """The first quarter of the run fills the caches."""

    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        _warm_up, early, _middle, late = _medians(result.ours.samples["rss_bytes"], 4)
        target = f"flat memory: the last quarter within {slack:g}x of the second"
        return Verdict(target, f"{units.mebibytes(late)} against {units.mebibytes(early)}", late <= slack * early)

    return judge


def p99_within(factor: float) -> Target:
    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        ratio = result.ours.median("beside a long job:p99") / result.ours.median("idle:p99")
        return Verdict(f"p99 beside a long job within {factor:g}x of idle", units.ratio(ratio), ratio <= factor)

    return judge


@contextmanager
def _sampled(pid: int) -> Iterator[list[float]]:
    """The resident bytes of a child, at even intervals."""
    samples: list[float] = []
    ended = threading.Event()

    def sample() -> None:
        while not ended.wait(_SECONDS_BETWEEN_SAMPLES):
            samples.append(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        ended.set()
        thread.join()


def _medians(samples: Sequence[float], periods: int) -> list[float]:
    starts = [len(samples) * period // periods for period in range(periods + 1)]
    return [statistics.median(samples[start : max(end, start + 1)]) for start, end in zip(starts, starts[1:])]


def _latencies(ours: Measurement) -> list[str]:
    kinds = [quantity.removesuffix(":calls") for quantity in ours.samples if quantity.endswith(":calls")]
    return [
        f"{kind}: {ours.median(f'{kind}:calls'):,.0f} times, p50 {units.duration(ours.median(f'{kind}:p50'))}, "
        f"p99 {units.duration(ours.median(f'{kind}:p99'))}"
        for kind in kinds
    ]


def _soak_details(ours: Measurement) -> list[str]:
    return [
        f"throughput: {ours.median('all:calls') / ours.seconds:,.0f} a second",
        f"{ours.median('evictions'):,.0f} evictions, {ours.median('loads'):,.0f} loads",
        "RSS by tenths of the run: " + ", ".join(map(units.mebibytes, _medians(ours.samples["rss_bytes"], _PERIODS))),
    ]
