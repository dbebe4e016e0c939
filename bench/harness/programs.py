"""Builds or finds the programs that a run needs."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "knaster/bench"

_BAZEL_PACKAGES = {
    "knasterd": "server",
    "generate": "bench/workloads",
    "driver": "bench/driver",
    "memory_speeds": "bench/driver",
    "knaster": "client/cli",
    "serial_loops": "bench/peers",
    "cuda_loops": "bench/peers",
}
_CARGO_FLAGS = {
    "egg-peer": [],
    "egglog-peer": ["--features=egglog"],
    "ascent-peer": ["--features=ascent"],
    "flowlog-peer": ["--package=flowlog-peer"],
}


def build(names: Collection[str]) -> dict[str, Path]:
    packages = {name: package for name, package in _BAZEL_PACKAGES.items() if name in names}
    labels = [f"//{package}:{name}" for name, package in packages.items()]
    subprocess.run([ROOT / "dev", "bazel", "build", *labels], cwd=ROOT, check=True)
    # Resolved, because a build in another configuration moves the link.
    programs = {name: (ROOT / "bazel-bin" / package / name).resolve() for name, package in packages.items()}
    for name, flags in _CARGO_FLAGS.items():
        if name in names:
            command = [ROOT / "bench/peers/rust/cargo", "build", "--quiet", "--release", f"--bin={name}", *flags]
            subprocess.run([str(argument) for argument in command], check=True)
            programs[name] = CACHE / "cargo/release" / name
    for language in ("python", "rust"):
        if f"{language}-sdk" in names:
            program = subprocess.check_output([ROOT / "tools/sdk" / language, "bench-program"], text=True)
            programs[f"{language}-sdk"] = Path(program.strip())
    return programs


def find(folder: Path) -> dict[str, Path]:
    return {name: folder.resolve() / name for name in (*_BAZEL_PACKAGES, *_CARGO_FLAGS) if (folder / name).exists()}
