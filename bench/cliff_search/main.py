"""The command line of bench/cliffs, and the search itself."""

from __future__ import annotations

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from harness import programs, units
from harness.options import positive, rising_numbers
from harness.report import print_table
from harness.runner import CORES

from cliff_search import bounds, facts, findings, program, queries
from cliff_search.engines import Engines, Outcome
from cliff_search.findings import Finding, Pair

_PROGRAMS = ("knaster", "knasterd", "egglog-peer")
_STARTS = 5


def main() -> int:
    options = _parser().parse_args()
    found = programs.find(options.programs) if options.programs else programs.build(_PROGRAMS)
    if missing := [name for name in _PROGRAMS if name not in found]:
        sys.exit(f"bench/cliffs: {options.programs} lacks {', '.join(missing)}")
    engines = Engines(found["knaster"], found["egglog-peer"], options.threads, options.egglog_threads, options.limit)
    start = _time_starts(engines)
    if not start.compared or start.fault:
        sys.exit(f"bench/cliffs: on an empty program, {start.fault or 'an engine does not end within --limit'}")
    starts = [units.duration(outcome.seconds) for outcome in (start.knaster, start.egglog)]
    print(f"An empty program takes Knaster {starts[0]} and egglog {starts[1]}.", flush=True)

    results: list[Finding] = []
    # An interrupted search still reports what it has.
    with contextlib.suppress(KeyboardInterrupt):
        for seed in options.seeds or range(options.first_seed, options.first_seed + options.count):
            results.append(_try_seed(seed, engines, options))
            progress = [*findings.cells(results[-1], start), results[-1].pairs[-1].fault]
            print("  ".join(filter(None, progress)), file=sys.stderr)
    print_table(findings.table(results, start), indent="")
    print("\n".join(findings.summary(results, start)))
    return int(any(pair.fault for finding in results for pair in finding.pairs))


def _time_starts(engines: Engines) -> Pair:
    with tempfile.TemporaryDirectory(prefix="knaster-") as name:
        folder = Path(name)
        for file in ("program.egg", "question.egg"):
            (folder / file).write_text("; Nothing.\n")
        ours, theirs = (
            sorted((run(folder) for _ in range(_STARTS)), key=lambda outcome: outcome.seconds)[_STARTS // 2]
            for run in (engines.knaster, engines.egglog)
        )
    return Pair(0, ours, theirs)


def _try_seed(seed: int, engines: Engines, options: argparse.Namespace) -> Finding:
    query = queries.draw(seed)
    drawn = {size: facts.draw(query, size) for size in options.sizes}
    query = bounds.within(query, drawn[options.sizes[-1]], options.max_output)
    pairs: list[Pair] = []
    with tempfile.TemporaryDirectory(prefix="knaster-") as scratch:
        for size in options.sizes:
            folder = (options.keep or Path(scratch)) / f"{seed}-{size}"
            program.write(query, drawn[size], folder)
            # What was cut short at one size would be again at the next.
            hopeless = bool(pairs) and pairs[-1].egglog.cut_short
            ours = engines.knaster(folder)
            pairs.append(Pair(size, ours, Outcome(engines.limit_seconds) if hopeless else engines.egglog(folder)))
            if ours.cut_short or pairs[-1].fault:
                break
    return Finding(query, pairs)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/cliffs",
        description="Runs random conjunctive queries through `knaster run` and egglog, compares what they print, and "
        "lists Knaster's speed against egglog's, worst first. A wrong answer or a failed run gives status 1.",
    )
    add = parser.add_argument
    add("seeds", nargs="*", type=positive, metavar="SEED", help="each is one query (default: by the next two options)")
    add("--first-seed", type=positive, default=1, metavar="N", help="(default: 1)")
    add("--count", type=positive, default=50, metavar="N", help="how many seeds (default: 50)")
    add("--sizes", type=rising_numbers, default="20000,80000", metavar="N,N", help="table rows (default: %(default)s)")
    add("--limit", type=float, default=3, metavar="SECONDS", help="for each run (default: 3)")
    add("--max-output", type=positive, default=2_000_000, metavar="ROWS", help="of a query (default: %(default)s)")
    add("--threads", type=positive, default=CORES, metavar="N", help="Knaster's (default: all cores)")
    add("--egglog-threads", type=rising_numbers, default=f"1,{CORES}", metavar="N,N", help="(default: 1, all cores)")
    add("--keep", type=Path, metavar="FOLDER", help="leave each program and its facts in FOLDER/SEED-SIZE")
    add("--programs", type=Path, metavar="FOLDER", help="take the programs from here, and build nothing")
    return parser
