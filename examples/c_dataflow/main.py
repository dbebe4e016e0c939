"""A whole run: read the files, make the problems, solve them and report."""

from __future__ import annotations

import argparse
import json
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from c_dataflow import options as command_line
from c_dataflow import report
from c_dataflow.daemon import Client, find_daemon, private_daemon
from c_dataflow.findings import Finding, find
from c_dataflow.problem import Numbering, Problem, pack
from c_dataflow.program import Error, Program
from c_dataflow.reader import read_program
from c_dataflow.taint import Taint
from c_dataflow.uninitialised import Uninitialised


def main(arguments: Sequence[str]) -> int:
    options = command_line.parse(arguments)
    try:
        return 1 if _run(options) else 0
    except (Error, OSError) as error:
        print(f"c_dataflow: {error}", file=sys.stderr)
        return 2


def make_problem(analysis: str, program: Program, options: argparse.Namespace) -> Problem:
    translator = Taint(program, options.policy) if analysis == "taint" else Uninitialised(program)
    if options.entry:
        return translator.translate(function for function in program.functions if function.name in options.entry)
    return translator.translate(each for each in program.functions if each.is_exported or each.is_address_taken)


def _run(options: argparse.Namespace) -> list[Finding]:
    start = time.monotonic()
    program = read_program(options.files, options.flags)
    _check_names(program, options)
    _log(f"read {len(program.functions)} functions in {time.monotonic() - start:.2f} s")
    if options.write_problem:
        _write_problem(Numbering(make_problem(options.analysis, program, options)), options.write_problem)
        return []
    findings = []
    with _connected(options) as client:
        for analysis in [options.analysis] if options.analysis else command_line.ANALYSES:
            findings += _analyse(analysis, program, options, client)
    findings.sort(key=lambda finding: (finding.note.location, finding.rule, finding.note.message))
    sys.stdout.write(report.as_text(findings))
    if options.sarif:
        options.sarif.write_text(json.dumps(report.as_sarif(findings), indent=1) + "\n")
    return findings


def _analyse(analysis: str, program: Program, options: argparse.Namespace, client: Client) -> list[Finding]:
    start = time.monotonic()
    problem = make_problem(analysis, program, options)
    numbering = Numbering(problem)
    built = time.monotonic()
    findings = find(problem, numbering, client)
    _log(
        f"{analysis}: {len(findings)} of {len(problem.checks)} checks fail; {len(problem.owners)} nodes made in "
        f"{built - start:.2f} s, and sent, solved and explained in {time.monotonic() - built:.2f} s"
    )
    return findings


def _check_names(program: Program, options: argparse.Namespace) -> None:
    """A misspelt name would otherwise look like a clean result."""
    if not program.functions:
        raise Error("the files define no function; a single-file library may need its -D flag")
    defined = {function.name: function for function in program.functions}
    calls = (value for function in program.functions for value in function.instructions())
    called = {callee.name for call in calls for callee in call.callees}
    for name in (*options.entry, *(place.function for place in options.input)):
        if name not in defined:
            raise Error(f"the files define no function {name}")
    for place in options.input:
        if not place.among(defined[place.function].parameters, defined[place.function]):
            raise Error(f"{place.function} has no parameter {place.argument}")
    for name in (*options.sanitizer, *(place.function for place in (*options.source, *options.sink))):
        if name not in called:
            _log(f"warning: nothing calls {name}")


@contextmanager
def _connected(options: argparse.Namespace) -> Iterator[Client]:
    with ExitStack() as stack:
        address = options.server or stack.enter_context(
            private_daemon(options.daemon or find_daemon(), options.backend or "cpu")
        )
        yield stack.enter_context(closing(Client(address, options.workspace)))


def _write_problem(numbering: Numbering, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, column in {"global_count": [numbering.global_count], **numbering.columns}.items():
        (folder / name).write_bytes(pack(column))


def _log(message: str) -> None:
    print(f"c_dataflow: {message}", file=sys.stderr)


if __name__ == "__main__":
    # Unwinding stops the private daemon.
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    sys.exit(main(sys.argv[1:]))
