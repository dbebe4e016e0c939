"""Runs a command against a deadline, and tells from its output how a step of the kit went."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PASSED, FAILED, CUT_SHORT, NOT_RUN = "passed", "FAILED", "cut short", "not run"


@dataclass(frozen=True)
class Outcome:
    step: str
    state: str
    detail: str = ""
    # For the end of the report.
    log: str = ""


@dataclass(frozen=True)
class Ending:
    # None when the deadline stopped the command.
    status: int | None
    output: str


def run_until(
    deadline: float, command: Sequence[str | Path], environment: Mapping[str, str], folder: Path | None = None
) -> Ending:
    """Whatever the command starts ends with it."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                cwd=folder,
                start_new_session=True,
            )
        except OSError as error:
            return Ending(127, f"{error}\n")
        try:
            status = process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            status = None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        return Ending(status, log.read())


def of_test(step: str, ending: Ending) -> Outcome:
    """For a GoogleTest program, or any other that tells by its status."""
    passed, failed, skipped = (
        len(re.findall(rf"^\[ *{word} *\] .* \(\d+ ms\)$", ending.output, re.MULTILINE))
        for word in ("OK", "FAILED", "SKIPPED")
    )
    is_gtest = "[==========]" in ending.output
    detail = f"cases: {passed} passed, {failed} failed, {skipped} skipped" if is_gtest else ""
    if failed or ending.status not in (0, None):
        return Outcome(step, FAILED, f"status {ending.status}; {detail}".rstrip("; "), ending.output)
    if ending.status is None:
        return Outcome(step, CUT_SHORT, f"out of time; {detail}".rstrip("; "), ending.output[-500:])
    return Outcome(step, NOT_RUN if is_gtest and not passed else PASSED, detail)


def of_sanitized_test(step: str, ending: Ending) -> Outcome:
    """A sanitizer that is cut short prints no summary, so its findings are looked for one by one."""
    lines = re.findall(r"^========= +(\S.*)", ending.output, re.MULTILINE)
    for line in lines:
        if "Device not supported" in line or "before first instrumented API call" in line:
            return Outcome(step, NOT_RUN, line, ending.output)
    findings = [line for line in lines if not re.match(r"COMPUTE-SANITIZER|\w+ SUMMARY: 0 ", line)]
    if findings:
        return Outcome(step, FAILED, findings[0], ending.output)
    return of_test(step, ending)
