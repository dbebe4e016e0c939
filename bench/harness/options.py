"""The command line of bench/run."""

from __future__ import annotations

import argparse
import dataclasses
import os
from pathlib import Path

from harness.cases import CASES
from harness.peers import HEALTH_CHECK, PEERS, SINGLE_SEARCHES, SLOW_TO_BUILD
from harness.programs import CACHE, ROOT
from harness.runner import CORES
from harness.service import SOAK

_PEER_NAMES = [*PEERS, HEALTH_CHECK, SINGLE_SEARCHES]
_DATA = Path(os.environ.get("KNASTER_DATA_DIR") or ROOT.parent / "shared/data")


def parse() -> argparse.Namespace:
    """`cases` holds the chosen cases, and `peers` the names of the chosen peers that one of them has."""
    parser = _parser()
    options = parser.parse_args()
    for word in options.cases:
        if not any(word in (case.row, case.name) for case in CASES):
            parser.error(f"no row or case is called {word}; --help lists them")
    if options.peers is None:
        options.peers = [name for name in _PEER_NAMES if not (options.quick and name == SLOW_TO_BUILD)]
    for name in options.peers:
        if name not in _PEER_NAMES:
            parser.error(f"no peer is called {name}; --help lists them")
    options.cases = [case for case in CASES if not options.cases or {case.row, case.name} & set(options.cases)]
    if options.soak_seconds:
        options.cases = [
            dataclasses.replace(case, size=options.soak_seconds) if case.operation == SOAK else case
            for case in options.cases
        ]
    options.peers = [name for name in options.peers if any(name in case.peers for case in options.cases)]
    if options.threads is None:
        options.threads = sorted({1, min(2, CORES), CORES}) if options.backend == "cpu" else [CORES]
    return options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Runs Knaster beside its peers, checks every answer, and judges the targets. "
        "A wrong answer or a broken program gives status 1; a missed target does not.",
        epilog=f"Cases: {', '.join(case.name for case in CASES)}. Peers: {', '.join(_PEER_NAMES)}.",
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="ROW_OR_CASE", help="such as bfs or bfs/grid (default: all)")
    add("--backend", choices=("cpu", "cuda"), default="cpu", help="(default: cpu)")
    add("--threads", type=rising_numbers, metavar="N,N", help="the daemon's thread counts (default: 1, 2, all cores)")
    add("--peers", type=lambda names: names.split(","), metavar="NAME,NAME", help="(default: all; see --quick)")
    add("--no-peers", dest="peers", action="store_const", const=[], help="run Knaster alone; answers are still checked")
    add("--repetitions", type=positive, default=7, metavar="N", help="passes over a workload's queries (default: 7)")
    add("--budget", type=float, default=8, metavar="SECONDS", help="a contender starts no pass after this (default: 8)")
    add("--soak-seconds", type=positive, metavar="N", help="the length of service/soak (default: 600)")
    add(
        "--quick",
        action="store_true",
        help=f"tiny sizes, to check answers; no targets, nor {SLOW_TO_BUILD} unless named",
    )
    add("--crossover", action="store_true", help="in place of the cases: the CPU beside the GPU, on small sizes")
    add("--seed", type=positive, default=1, help="of the workloads (default: 1)")
    add("--json", type=Path, default=CACHE / "last.json", metavar="FILE", help="every sample (default: %(default)s)")
    add("--workloads", type=Path, default=CACHE / "workloads", metavar="FOLDER", help="(default: %(default)s)")
    add("--data", type=Path, default=_DATA, metavar="FOLDER", help="the public files (default: %(default)s)")
    add("--programs", type=Path, metavar="FOLDER", help="take the programs from here, and build nothing")
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def rising_numbers(text: str) -> list[int]:
    return sorted({positive(count) for count in text.split(",")})
