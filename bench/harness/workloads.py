"""Generates workloads, and keeps them between runs."""

from __future__ import annotations

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

from harness.public_programs import PUBLIC_PROGRAMS, source_of, write_workload


class Workloads:
    def __init__(self, generator: Path, cache: Path, seed: int, data: Path) -> None:
        self._generator = generator
        self._cache = cache
        self._seed = seed
        self._data = data
        # A workload is stale once the generator or the seed has changed.
        self._stamp = f"{hashlib.sha256(generator.read_bytes()).hexdigest()} {seed}"

    def missing(self, shape: str) -> Path | None:
        """The public file that the workload needs, if it is not there."""
        source = source_of(shape, self._data)
        return source if shape in PUBLIC_PROGRAMS and not source.exists() else None

    def folder(self, shape: str, size: int) -> Path:
        folder = self._cache / f"{shape}-{size}"
        stamp = folder / "stamp"
        self._cache.mkdir(parents=True, exist_ok=True)
        with (self._cache / f"{folder.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if shape in PUBLIC_PROGRAMS:
                folder.mkdir(exist_ok=True)
                write_workload(shape, self._data, folder)
            elif not stamp.exists() or stamp.read_text() != self._stamp:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                subprocess.run([self._generator, shape, str(size), str(self._seed), folder], check=True)
                stamp.write_text(self._stamp)
        return folder
