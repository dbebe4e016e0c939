"""Runs a workload's folder through Knaster and through egglog, each as a whole process with a time limit."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    # The limit, if the run was cut short.
    seconds: float
    # The CRC-32 of what it printed. None if it was cut short or failed.
    answer: str | None = None
    printed: str = ""
    error: str = ""

    @property
    def cut_short(self) -> bool:
        return self.answer is None and not self.error


@dataclass(frozen=True)
class Engines:
    knaster_program: Path
    egglog_program: Path
    threads: int
    egglog_threads: Sequence[int]
    limit_seconds: float

    def knaster(self, folder: Path) -> Outcome:
        flags = ["--quiet", "--backend", "cpu", "--threads", str(self.threads)]
        command = [str(self.knaster_program), *flags, "run", "program.egg", "question.egg"]
        return _run(command, folder, self.limit_seconds)

    def egglog(self, folder: Path) -> Outcome:
        """At its best thread count. A later count gets only as long as the best so far took."""
        best = Outcome(self.limit_seconds)
        for threads in self.egglog_threads:
            outcome = _run([str(self.egglog_program), "run-program", ".", "1", "0", str(threads)], folder, best.seconds)
            if outcome.error:
                return outcome
            if not outcome.cut_short and outcome.seconds < best.seconds:
                best = replace(outcome, answer=json.loads(outcome.printed.splitlines()[-1])["answer"])
        return best


def _run(command: Sequence[str], folder: Path, limit_seconds: float) -> Outcome:
    # A killed command cannot remove its daemon's socket. The daemon itself ends when the command does.
    with tempfile.TemporaryDirectory(prefix="knaster-") as scratch:
        environment = {**os.environ, "KNASTER_SERVER": "", "TMPDIR": scratch}
        start = time.perf_counter()
        try:
            process = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True, timeout=limit_seconds
            )
        except subprocess.TimeoutExpired:
            return Outcome(limit_seconds)
        seconds = time.perf_counter() - start
    if process.returncode != 0:
        return Outcome(seconds, error=f"status {process.returncode}: {process.stderr.strip()}")
    return Outcome(seconds, f"{zlib.crc32(process.stdout.encode()):08x}", process.stdout)
