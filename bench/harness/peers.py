"""How each peer is started."""

from __future__ import annotations

import importlib.metadata
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.programs import ROOT

_FOLDER = ROOT / "bench/peers"
# gRPC's health check is asked of the daemon under test, by the driver, in turns with its own calls.
HEALTH_CHECK = "health-check"
# Knaster itself, with a call for each source of a batch.
SINGLE_SEARCHES = "single-searches"


@dataclass(frozen=True)
class BuiltPeer:
    """One of the programs of harness.programs."""

    program: str
    # Whether it is worth trying on more than one thread.
    parallel: bool = False

    def command(self, programs: Mapping[str, Path]) -> list[str]:
        return [str(programs[self.program])]

    def missing(self, programs: Mapping[str, Path]) -> list[str]:
        return [] if self.program in programs else [self.program]

    def versions(self) -> dict[str, str]:
        return {}


class RustPeer(BuiltPeer):
    """CRATE-peer, which takes the operation before a contender's other arguments."""

    def versions(self) -> dict[str, str]:
        crate = self.program.removesuffix("-peer")
        pin = re.search(rf'^{crate}(?:-build)? = .*?"=(.+?)"', (_FOLDER / "rust/Cargo.toml").read_text(), re.MULTILINE)
        assert pin is not None
        return {crate: pin[1]}


class Sdk(BuiltPeer):
    """LANGUAGE-sdk, which takes a daemon's address and the operation before a contender's other arguments."""


@dataclass(frozen=True)
class PythonPeer:
    script: str
    packages: Sequence[str]
    arguments: Sequence[str] = ()
    parallel: bool = False
    # NAME=VALUE, a setting that is worth a further try.
    setting: str = ""

    def command(self, _: Mapping[str, Path]) -> list[str]:
        return [sys.executable, str(_FOLDER / self.script), *self.arguments]

    def missing(self, _: Mapping[str, Path]) -> list[str]:
        return [package for package in self.packages if not any(importlib.metadata.distributions(name=package))]

    def versions(self) -> dict[str, str]:
        return {package: importlib.metadata.version(package) for package in self.packages}


def file_to_file(shell_command: str) -> list[str]:
    return [sys.executable, str(ROOT / "bench/harness/file_to_file.py"), shell_command]


class Bedtools:
    """From the host's PATH, since conda-forge does not have it. It is fed by sort, as its manual advises."""

    parallel = True

    def command(self, _: Mapping[str, Path]) -> list[str]:
        sort = 'LC_ALL=C sort -k1,1 -k2,2n --buffer-size=4G --parallel="$2" "$1/spans.bed"'
        return file_to_file(f"{sort} | bedtools merge")

    def missing(self, _: Mapping[str, Path]) -> list[str]:
        return [] if shutil.which("bedtools") else ["bedtools"]

    def versions(self) -> dict[str, str]:
        return {"bedtools": subprocess.check_output(["bedtools", "--version"], text=True).split()[-1].lstrip("v")}


# A run goes on without these, which the benchmark's environment cannot hold.
FROM_ELSEWHERE = ("bedtools", "ruranges")
ONLY_BESIDE_CUDA = "plain-cuda"
# It takes minutes to build, so a quick run has it only if --peers names it.
SLOW_TO_BUILD = "flowlog"

PEERS: dict[str, BuiltPeer | PythonPeer | Bedtools] = {
    "egg": RustPeer("egg-peer"),
    "egg-per-core": RustPeer("egg-peer", parallel=True),
    "egglog": RustPeer("egglog-peer", parallel=True),
    "ascent": RustPeer("ascent-peer", parallel=True),
    SLOW_TO_BUILD: RustPeer("flowlog-peer", parallel=True),
    "python-graphblas": PythonPeer("bfs_graphblas.py", ("python-graphblas", "suitesparse-graphblas"), parallel=True),
    "scipy": PythonPeer("bfs_scipy.py", ("numpy", "scipy")),
    "networkit": PythonPeer("bfs_networkit.py", ("networkit",)),
    "numpy+scipy": PythonPeer("explode_numpy.py", ("numpy", "scipy")),
    "g++": BuiltPeer("serial_loops"),
    ONLY_BESIDE_CUDA: BuiltPeer("cuda_loops"),
    # On some AMD processors, NumPy sorts several times faster without AVX-512.
    "numpy": PythonPeer(
        "regions_numpy.py", ("numpy",), setting="NPY_DISABLE_CPU_FEATURES=X86_V4,AVX512_ICL,AVX512_SPR"
    ),
    "ruranges": PythonPeer("regions_ruranges.py", ("numpy", "ruranges")),
    "bedtools": Bedtools(),
    "pyarrow+scipy": PythonPeer("file_pyarrow.py", ("numpy", "pyarrow", "scipy"), parallel=True),
    "flight-put": PythonPeer("transport_flight.py", ("numpy", "pyarrow"), arguments=("put",)),
    "flight-get": PythonPeer("transport_flight.py", ("numpy", "pyarrow"), arguments=("get",)),
    "python-sdk": Sdk("python-sdk"),
    "rust-sdk": Sdk("rust-sdk"),
}
