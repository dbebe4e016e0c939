"""A private knasterd on a Unix socket."""

from __future__ import annotations

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.measurement import BenchmarkError, wait_for_peak_rss

_START_SECONDS = 60
_LOG_LINES = 10


@dataclass
class Daemon:
    address: str
    pid: int
    # Known once it has stopped.
    peak_rss_bytes: int = 0


@contextmanager
def folder_on_disk() -> Iterator[Path]:
    """The folder for temporary files is often in memory, where a durable change costs nothing."""
    with tempfile.TemporaryDirectory(prefix="knaster-", dir=os.environ.get("TEST_TMPDIR", "/var/tmp")) as name:
        yield Path(name)


@contextmanager
def private_daemon(program: Path, backend: str, threads: int, flags: Sequence[str] = ()) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory(prefix="knaster-") as folder, tempfile.TemporaryFile("w+") as log:
        path = Path(folder) / "socket"
        command = [str(program), "--listen", f"unix:{path}", "--backend", backend, "--threads", str(threads), *flags]
        process = subprocess.Popen(command, stdout=log, stderr=log, text=True)
        daemon = Daemon(f"unix:{path}", process.pid)
        try:
            _wait_until_listening(process, path)
            yield daemon
            process.terminate()
            if process.returncode is None:
                daemon.peak_rss_bytes = wait_for_peak_rss(process)
            if process.returncode != 0:
                raise BenchmarkError(f"knasterd ended with status {process.returncode}")
        except BenchmarkError as error:
            log.seek(0)
            raise BenchmarkError("".join([f"{error}\n", *log.readlines()[-_LOG_LINES:]]).strip()) from None
        finally:
            process.kill()
            process.wait()


def _wait_until_listening(process: subprocess.Popen[str], path: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) == 0:
                return
        time.sleep(0.01)
    raise BenchmarkError("knasterd did not start")
