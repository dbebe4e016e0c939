"""Taint problems that examples/c_dataflow makes of real C, which is not part of this repository."""

from __future__ import annotations

import subprocess
from pathlib import Path

from harness.programs import ROOT

_FRONT_END = ROOT / "examples/c_dataflow"
# By their names in Debian's libstb-dev: the front end's flags.
C_LIBRARIES = {"stb_image.h": ("-DSTB_IMAGE_IMPLEMENTATION", "--input=stbi_load_from_memory:1")}


def fetch() -> str | None:
    """Returns what went wrong, if anything."""
    done = subprocess.run([_FRONT_END / "fetch-stb"], capture_output=True, text=True)
    return None if done.returncode == 0 else done.stderr.strip().rpartition("\n")[2]


def write_problem(name: str, folder: Path) -> None:
    source = Path(subprocess.check_output([_FRONT_END / "fetch-stb"], text=True).rstrip("\n")) / name
    flags = ["--analysis=taint", f"--write-problem={folder}", *C_LIBRARIES[name]]
    subprocess.run([str(_FRONT_END / "run"), *flags, str(source)], check=True)
