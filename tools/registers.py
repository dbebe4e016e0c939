#!/usr/bin/env python3
"""Compiles the kernels of a program for an H100 with `ptxas -v`, and fails if one spills registers.

Usage: ./dev tools/registers.py [PROGRAM]    By default, the daemon that Bazel built last.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SHOWN = 8
REPORT = re.compile(
    r"Function properties for (\S+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores.*\n(?:.*Used (\d+) registers)?"
)


class Function(NamedTuple):
    spilled_bytes: int
    registers: int
    stack_bytes: int
    name: str


def functions_in(ptx: Path) -> list[Function]:
    command = ["ptxas", "-v", "-arch=sm_90", str(ptx), "-o", f"{ptx}.cubin"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return [
        Function(int(spill), int(used or 0), int(stack), name) for name, stack, spill, used in REPORT.findall(report)
    ]


def main() -> int:
    program = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "bazel-bin/server/knasterd").resolve()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        extract = [str(ROOT / "dev"), "-e", "lint", "cuobjdump", "--extract-ptx", "all", str(program)]
        subprocess.run(extract, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        functions = [function for some in pool.map(functions_in, Path(folder).glob("*.ptx")) for function in some]
    # CUB's kernels are tuned by their makers.
    ours = sorted((function for function in functions if not function.name.startswith("_ZN3cub")), reverse=True)
    spilling = sum(function.spilled_bytes > 0 for function in ours)
    print("spilled  registers  stack")
    for spilled, registers, stack, name in ours[: max(SHOWN, spilling)]:
        plain = subprocess.check_output(["x86_64-conda-linux-gnu-c++filt", name], text=True).strip()
        print(
            f"{spilled:7}  {registers:9}  {stack:5}  {re.sub(r'knaster::|[(]anonymous namespace[)]::', '', plain):.110}"
        )
    print(f"{spilling} of {len(ours)} functions spill")
    return 0 if ours and not spilling else 1


if __name__ == "__main__":
    sys.exit(main())
