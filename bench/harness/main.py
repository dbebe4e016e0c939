"""A whole run: build, measure, judge and report."""

from __future__ import annotations

import argparse
import dataclasses
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from harness import crossover, programs
from harness import options as command_line
from harness.c_libraries import C_LIBRARIES
from harness.cases import Case
from harness.measurement import BenchmarkError
from harness.peers import FROM_ELSEWHERE, PEERS, BuiltPeer
from harness.public_programs import PUBLIC_PROGRAMS
from harness.report import Report, describe_host
from harness.results import Result
from harness.runner import Runner
from harness.targets import Verdict
from harness.workloads import Workloads


def main() -> int:
    options = command_line.parse()
    # Unwinding stops the private daemon.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Some hosts pin OpenBLAS to an old kernel. A peer gets the best that it can find.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    try:
        return 0 if _run(options) else 1
    except (BenchmarkError, subprocess.CalledProcessError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 1


def _run(options: argparse.Namespace) -> bool:
    found = _programs(options)
    runner = Runner(
        programs=found,
        workloads=Workloads(found["generate"], options.workloads, options.seed, options.data, not options.programs),
        backend=options.backend,
        thread_counts=options.threads,
        peers=options.peers,
        repetitions=options.repetitions,
        budget_seconds=options.budget,
        quick=options.quick,
    )
    if options.crossover:
        crossover.run(runner)
        return True
    daemon = runner.describe_daemon()
    setting = {
        **describe_host(),
        "knaster": f"{daemon['version']} on {options.backend} ({daemon['device']})",
        "peers": _peer_versions(options, found),
        "workloads": f"{'quick' if options.quick else 'full'} sizes, seed {options.seed}",
    }
    report = Report(setting, options.json)
    # The targets say nothing about tiny sizes or a simulated GPU.
    timings_count = not options.quick and daemon["device"] != "cudasim"
    results: dict[str, Result] = {}
    for case in options.cases:
        # A real program has no tiny size.
        once = options.quick and case.shape in (*PUBLIC_PROGRAMS, *C_LIBRARIES)
        results[case.name] = (dataclasses.replace(runner, repetitions=1) if once else runner).run(case)
        verdicts = _judge(case, options.backend, results)
        if not timings_count:
            verdicts = [dataclasses.replace(verdict, met=None) for verdict in verdicts]
        report.add(case.name, results[case.name], verdicts)
    return report.finish()


def _programs(options: argparse.Namespace) -> dict[str, Path]:
    ours = ["knasterd", "knaster", "generate", "driver", "memory_speeds"]
    if options.programs:
        found = programs.find(options.programs)
        if missing := [name for name in ours if name not in found]:
            raise BenchmarkError(f"{options.programs} lacks {', '.join(missing)}")
        return found
    peers = [PEERS[name] for name in options.peers if name in PEERS and name not in FROM_ELSEWHERE]
    found = programs.build(ours + [peer.program for peer in peers if isinstance(peer, BuiltPeer)])
    if missing := sorted({name for peer in peers for name in peer.missing(found)}):
        raise BenchmarkError(f"{', '.join(missing)} not found; run this as ./dev -e bench bench/run")
    return found


def _peer_versions(options: argparse.Namespace, found: Mapping[str, Path]) -> str:
    versions: dict[str, str] = {}
    for name, peer in PEERS.items():
        if name in options.peers and not peer.missing(found):
            versions.update(peer.versions())
    return ", ".join(f"{package} {version}" for package, version in versions.items()) or "none"


def _judge(case: Case, backend: str, results: Mapping[str, Result]) -> list[Verdict]:
    result = results[case.name]
    if result.errors or not result.knaster:
        return []
    return [target(result, results) for target in (case.cpu_targets if backend == "cpu" else case.h100_targets)]
