"""Generates workloads, and keeps them between runs."""

from __future__ import annotations

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path


class Workloads:
    def __init__(self, generator: Path, cache: Path, seed: int) -> None:
        self._generator = generator
        self._cache = cache
        self._seed = seed
        # A workload is stale once the generator or the seed has changed.
        self._stamp = f"{hashlib.sha256(generator.read_bytes()).hexdigest()} {seed}"

    def folder(self, shape: str, size: int) -> Path:
        folder = self._cache / f"{shape}-{size}"
        stamp = folder / "stamp"
        self._cache.mkdir(parents=True, exist_ok=True)
        with (self._cache / f"{folder.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not stamp.exists() or stamp.read_text() != self._stamp:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                subprocess.run([self._generator, shape, str(size), str(self._seed), folder], check=True)
                stamp.write_text(self._stamp)
        return folder
