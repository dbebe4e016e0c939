"""Runs the contenders of a case, each in fresh processes and one after another."""

from __future__ import annotations

import functools
import itertools
import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from harness import floors, service, small_calls
from harness.cases import Case
from harness.daemon import folder_on_disk, private_daemon
from harness.measurement import BenchmarkError, Measurement, measure
from harness.peers import (
    HEALTH_CHECK,
    ONLY_BESIDE_CUDA,
    PEERS,
    SINGLE_SEARCHES,
    PythonPeer,
    RustPeer,
    Sdk,
    file_to_file,
)
from harness.results import Result
from harness.workloads import Workloads

CORES = len(os.sched_getaffinity(0))
# The operations that time the knaster command, with its private daemon.
_COMMANDS = {
    "merge-file": 'regions "$1/spans.bed"',
    "run-file": 'run "$1/program.egg"',
    "reach-file": 'reach "$1"/edges.* --from main',
}


@dataclass(frozen=True)
class Runner:
    programs: Mapping[str, Path]
    workloads: Workloads
    backend: str
    thread_counts: Sequence[int]
    peers: Sequence[str]
    repetitions: int
    budget_seconds: float
    quick: bool

    def describe_daemon(self) -> dict[str, str]:
        """Its `version` and `device`. Fails unless it runs on the back end that was asked for."""
        with private_daemon(self.programs["knasterd"], self.backend, self.thread_counts[-1]) as daemon:
            command = [str(self.programs["driver"]), daemon.address, self.backend, "describe"]
            return dict(json.loads(subprocess.check_output(command)))

    def run(self, case: Case) -> Result:
        if reason := self.workloads.obstacle(case.shape):
            return Result(not_run={"knaster": reason})
        size = case.quick_size if self.quick else case.size
        result = Result()
        if case.row == service.ROW:
            with _noting_errors(result):
                service.run(self.programs, self.backend, self.thread_counts[-1], case.operation, size, result)
            return result
        folder = self.workloads.folder(case.shape, size)
        for threads in self.thread_counts:
            with _noting_errors(result):
                result.knaster.append(self._run_knaster(case.operation, folder, threads))
        if case.operation == "explode":
            with _noting_errors(result):
                result.copy_bytes_per_second = self._copy_bandwidth()
        if self.backend == "cpu" and result.knaster and case.shape in floors.MODELS:
            with _noting_errors(result):
                result.floor_seconds = self._floor(floors.MODELS[case.shape](size, result.ours))
        for name in case.peers:
            with _noting_errors(result):
                self._run_peer(name, case.operation, folder, result)
        if case.row == small_calls.ROW and result.knaster:
            result.details += small_calls.details(result)
        return result

    def _run_knaster(self, operation: str, folder: Path, threads: int) -> Measurement:
        if operation in _COMMANDS:
            knaster = shlex.join([str(self.programs["knaster"]), "--quiet", "--backend", self.backend])
            command = file_to_file(f'KNASTER_SERVER= {knaster} --threads "$2" {_COMMANDS[operation]}')
            return measure("knaster", command, folder, self.repetitions, self.budget_seconds, threads)
        if operation != small_calls.DURABLE:
            return self._run_driver(operation, folder, threads)
        with folder_on_disk() as disk:
            measurement = self._run_driver(operation, folder, threads, ["--data-dir", str(disk / "data")])
            measurement.samples[small_calls.BARE_SYNC] = small_calls.time_bare_syncs(disk)
        return measurement

    def _run_driver(self, operation: str, folder: Path, threads: int, flags: Sequence[str] = ()) -> Measurement:
        with private_daemon(self.programs["knasterd"], self.backend, threads, flags) as daemon:
            command = [str(self.programs["driver"]), daemon.address, self.backend, operation]
            measurement = measure("knaster", command, folder, self.repetitions, self.budget_seconds, threads)
        measurement.peak_rss_bytes = daemon.peak_rss_bytes
        return measurement

    def _run_peer(self, name: str, operation: str, folder: Path, result: Result) -> None:
        if name == ONLY_BESIDE_CUDA and self.backend != "cuda":
            return
        if name not in self.peers:
            result.not_run[name] = "not chosen"
        elif name == HEALTH_CHECK:
            for ours in result.knaster[-1:]:
                samples = {"seconds": ours.samples["health_check_seconds"]}
                result.peers.append(Measurement(name, ours.threads, samples, ours.peak_rss_bytes))
        elif name == SINGLE_SEARCHES:
            singly = self._run_knaster(f"{operation}-singly", folder, self.thread_counts[-1])
            result.peers.append(replace(singly, contender=name))
        elif missing := PEERS[name].missing(self.programs):
            result.not_run[name] = f"this host lacks {', '.join(missing)}"
        elif isinstance(PEERS[name], Sdk):
            threads = self.thread_counts[-1]
            with private_daemon(self.programs["knasterd"], self.backend, threads) as daemon:
                command = [*PEERS[name].command(self.programs), daemon.address, operation]
                result.peers.append(measure(name, command, folder, self.repetitions, self.budget_seconds, threads))
        else:
            peer = PEERS[name]
            commands = [peer.command(self.programs) + ([operation] if isinstance(peer, RustPeer) else [])]
            if isinstance(peer, PythonPeer) and peer.setting:
                commands.append(["env", peer.setting, *commands[0]])
            for command, threads in itertools.product(commands, sorted({1, CORES}) if peer.parallel else [1]):
                result.peers.append(measure(name, command, folder, self.repetitions, self.budget_seconds, threads))

    def _copy_bandwidth(self) -> float:
        return self._speeds("copy", 2**22 if self.quick else 2**29)["copy_bytes_per_second"]

    def _floor(self, traffic: floors.Traffic) -> float:
        return traffic.seconds(self._copy_bandwidth(), self._speeds("table", 0 if self.quick else traffic.table_bytes))

    def _speeds(self, what: str, size: float) -> Mapping[str, float]:
        kibibytes = max(int(size) // 1024, 1)
        return _speeds(self.programs["memory_speeds"], f"{self.backend}-{what}", kibibytes, self.thread_counts[-1])


@functools.cache
def _speeds(*command: object) -> Mapping[str, float]:
    return dict(json.loads(subprocess.check_output([str(argument) for argument in command])))


@contextmanager
def _noting_errors(result: Result) -> Iterator[None]:
    """One broken contender fails the run, but does not cost the figures of the others."""
    try:
        yield
    except (BenchmarkError, subprocess.CalledProcessError) as error:
        result.errors.append(str(error))
