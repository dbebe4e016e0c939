"""What the Python peers share. bench/harness/measurement.py describes their arguments and output."""

import json
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
UNREACHED = 2**32 - 1


class Run:
    def __init__(self) -> None:
        folder, repetitions, budget, threads = sys.argv[-4:]
        self._folder = Path(folder)
        self._repetitions = int(repetitions)
        self._budget_seconds = float(budget)
        self.threads = int(threads)

    def column(self, name: str, dtype: DTypeLike = np.int32) -> Array:
        """Signed by default, as SciPy wants its indices. No id of a workload reaches 2^31."""
        return np.fromfile(self._folder / name, dtype)

    def file(self, pattern: str) -> Path:
        return next(self._folder.glob(pattern))

    def passes(self) -> Iterator[int]:
        deadline = time.monotonic() + self._budget_seconds
        for number in range(self._repetitions):
            yield number
            if time.monotonic() >= deadline:
                return


def timed(work: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    start = time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - start


def digest(*columns: Array) -> str:
    crc = 0
    for column in columns:
        crc = zlib.crc32(column.data, crc)
    return f"{crc:08x}"


def report(**record: float | str) -> None:
    print(json.dumps(record))


def run_searches(run: Run, search: Callable[[int], Any], to_depths: Callable[[Any], Array]) -> None:
    """Times `search` alone. Turning its result into the workload's form of depths is only for the check."""
    for number in run.passes():
        for query, source in enumerate(run.column("sources").tolist()):
            result, seconds = timed(search, source)
            report(seconds=seconds)
            if number == 0:
                report(query=query, answer=digest(to_depths(result).astype(np.uint32)))


def run_merges(run: Run, merge: Callable[[Array, Array, Array], tuple[Array, Array, Array]]) -> None:
    columns = [run.column(name) for name in ("pattern", "start", "end")]
    for number in run.passes():
        merged, seconds = timed(merge, *columns)
        report(seconds=seconds)
        if number == 0:
            report(query=0, answer=digest(*(column.astype(np.uint32) for column in merged)))
