#!/usr/bin/env python3
"""Packs the CUDA tests and the benchmarks for a bare GPU host, as dist/knaster-gpu-kit and its .tar.xz."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
KIT = ROOT / "dist/knaster-gpu-kit"
LIMIT_MIB = 50

TESTS = r'attr(tags, "[\[ ]backend[,\]]", tests(//...)) - attr(tags, "[\[ ]manual[,\]]", //...)'
PROGRAMS = [
    "//bench/driver:memory_speeds",
    "//bench/driver:driver",
    "//bench/peers:cuda_loops",
    "//bench/peers:serial_loops",
    "//bench/workloads:generate",
    "//client/cli:knaster",
    "//server:knasterd",
]
RUST_PEERS = ("egg", "egglog", "ascent")


def bazel(*arguments: str) -> str:
    return subprocess.check_output(["bazel", *arguments], text=True)


def output_of(label: str) -> Path:
    return Path("bazel-bin", label.removeprefix("//").replace(":", "/"))


def describe_tests(flags: list[str]) -> list[dict[str, Any]]:
    """The label, command and environment of each test, as Bazel would run it in its runfiles."""
    labels = bazel("query", TESTS).split()
    if not labels:
        sys.exit("gpu-kit: no test has the tag backend")
    graph = json.loads(bazel("aquery", *flags, "--output=jsonproto", f"mnemonic(TestRunner, {' + '.join(labels)})"))
    # One action of each test: shards are not kept apart.
    actions = {action["targetId"]: action for action in graph["actions"]}
    return [
        {
            "label": target["label"],
            # The first argument is Bazel's wrapper.
            "command": actions[target["id"]]["arguments"][1:],
            "environment": {
                variable["key"]: variable.get("value", "")
                for variable in actions[target["id"]]["environmentVariables"]
                if variable["key"] != "PATH"
            },
        }
        for target in sorted(graph["targets"], key=lambda target: target["label"])
    ]


def copy_runfiles(label: str, binaries: dict[str, Path]) -> None:
    """All tests share one tree of runfiles. A binary there is a link into bin/, and is added to `binaries`."""
    runfiles = Path(f"{output_of(label)}.runfiles")
    for source in runfiles.glob("*/**/*"):
        target = KIT / "runfiles" / source.relative_to(runfiles)
        if source.is_dir() or target.is_symlink() or target.exists():
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with source.open("rb") as file:
            is_binary = file.read(4) == b"\x7fELF"
        if not is_binary:
            shutil.copy(source, target)
        elif binaries.setdefault(source.name, source.resolve()) == source.resolve():
            target.symlink_to(os.path.relpath(KIT / "bin" / source.name, target.parent))
        else:
            sys.exit(f"gpu-kit: two programs are called {source.name}; rename one")


def build_rust_peer(crate: str) -> Path:
    command = ["bench/peers/rust/cargo", "build", "--release", f"--bin={crate}-peer", "--message-format=json"]
    command += [] if crate == "egg" else [f"--features={crate}"]
    messages = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def benchmark_rows() -> list[str]:
    script = "from harness.cases import CASES; print(*dict.fromkeys(case.row for case in CASES))"
    return subprocess.check_output([sys.executable, "-B", "-c", script], cwd="bench", text=True).split()


def fill_kit(flags: list[str]) -> None:
    tests = describe_tests(flags)
    bazel("build", *flags, "--show_result=0", *PROGRAMS, *(test["label"] for test in tests))
    binaries = {path.name: path.resolve() for path in [*map(output_of, PROGRAMS), *map(build_rust_peer, RUST_PEERS)]}
    for test in tests:
        copy_runfiles(test["label"], binaries)
    subprocess.run(["deploy/bundle.sh", KIT, *binaries.values()], check=True)

    only_what_runs = shutil.ignore_patterns("__pycache__", "src", "target", "Cargo.lock")
    for folder in ("bench/harness", "bench/peers"):
        shutil.copytree(folder, KIT / folder, ignore=only_what_runs)
    shutil.copy("bench/run", KIT / "bench")
    shutil.copy(HERE / "run.py", KIT / "run")
    shutil.copy(HERE / "outcomes.py", KIT)
    shutil.copy("docs/gpu-kit.md", KIT / "README.md")
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], text=True).strip()
    manifest = {"build": " ".join([commit, *flags]), "tests": tests, "rows": benchmark_rows()}
    (KIT / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev tools/gpu-kit", description=__doc__)
    parser.add_argument("--ptx-only", action="store_true", help="reuse the everyday build, which has no machine code")
    options = parser.parse_args()
    if "STRIP" not in os.environ:
        parser.error("run this through ./dev")
    os.chdir(ROOT)
    shutil.rmtree(KIT, ignore_errors=True)
    fill_kit([] if options.ptx_only else ["--config=dist"])

    tarball = KIT.with_suffix(".tar.xz")
    # The largest window, because the test programs repeat the same kernels.
    with tarfile.open(tarball, "w:xz", preset=9) as archive:
        archive.add(KIT, KIT.name)
    mebibytes = tarball.stat().st_size / 2**20
    if mebibytes >= LIMIT_MIB:
        tarball.unlink()
        sys.exit(f"gpu-kit: the kit takes {mebibytes:.1f} MiB, and must stay under {LIMIT_MIB}")
    print(f"{tarball.relative_to(ROOT)}: {mebibytes:.1f} MiB")


if __name__ == "__main__":
    main()
