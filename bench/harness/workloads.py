"""Generates workloads, and keeps them between runs."""

from __future__ import annotations

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

from harness import c_libraries, public_graphs
from harness.c_libraries import C_LIBRARIES
from harness.public_graphs import PUBLIC_GRAPH_SHAPES
from harness.public_programs import PUBLIC_PROGRAMS, source_of, write_workload


class Workloads:
    def __init__(self, generator: Path, cache: Path, seed: int, data: Path, may_build: bool) -> None:
        self._may_build = may_build
        self._generator = generator
        self._cache = cache
        self._seed = seed
        self._data = data
        # A workload is stale once the generator or the seed has changed.
        self._stamp = f"{hashlib.sha256(generator.read_bytes()).hexdigest()} {seed}"

    def obstacle(self, shape: str) -> str | None:
        """Why the workload cannot be had."""
        if shape in PUBLIC_PROGRAMS and not (source := source_of(shape, self._data)).exists():
            return f"there is no {source}; see --data"
        if shape in PUBLIC_GRAPH_SHAPES and not (source := public_graphs.source_of(self._data)).exists():
            return f"there is no {source}; see --data"
        if shape not in C_LIBRARIES:
            return None
        if self._may_build:
            return c_libraries.fetch()
        return None if (self._cache / f"{shape}-0/expected").exists() else "only a run without --programs makes it"

    def folder(self, shape: str, size: int) -> Path:
        folder = self._cache / f"{shape}-{size}"
        stamp = folder / "stamp"
        self._cache.mkdir(parents=True, exist_ok=True)
        with (self._cache / f"{folder.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if shape in PUBLIC_PROGRAMS:
                folder.mkdir(exist_ok=True)
                write_workload(shape, self._data, folder)
            elif shape in C_LIBRARIES:
                if self._may_build:
                    c_libraries.write_problem(shape, folder)
                    subprocess.run([self._generator, "tabulated-answer", "1", str(self._seed), folder], check=True)
            elif not stamp.exists() or stamp.read_text() != self._stamp_of(shape):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                if shape in PUBLIC_GRAPH_SHAPES:
                    public_graphs.place_edges(size, self._data, folder)
                subprocess.run([self._generator, shape, str(size), str(self._seed), folder], check=True)
                stamp.write_text(self._stamp_of(shape))
        return folder

    def _stamp_of(self, shape: str) -> str:
        """A link to a public file is also stale once the files have moved."""
        return f"{self._stamp} {self._data.resolve()}" if shape in PUBLIC_GRAPH_SHAPES else self._stamp
