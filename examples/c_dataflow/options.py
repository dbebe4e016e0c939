"""The command line."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from c_dataflow import library
from c_dataflow.library import Place
from c_dataflow.program import Error
from c_dataflow.taint import Policy

ANALYSES = ("taint", "uninitialised")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """`policy` holds the sources and sinks, and `flags` the arguments for clang."""
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    if any(place.argument == 0 for place in (*options.sink, *options.input)):
        parser.error("--sink and --input take an argument's number, not return")
    if options.write_problem and options.analysis is None:
        parser.error("--write-problem needs --analysis")
    if options.server and (options.daemon or options.backend):
        parser.error("--daemon and --backend are for a private daemon, and so cannot go with --server")
    options.flags = [*(f"-I{each}" for each in options.I), *(f"-D{each}" for each in options.D), *options.cflag]
    sources, inputs, sinks = ([], [], {}) if options.no_defaults else (library.SOURCES, library.INPUTS, library.SINKS)
    options.policy = Policy(
        sources=[*sources, *options.source],
        inputs=[*inputs, *options.input],
        sinks={**sinks, "tainted-argument": options.sink},
        sanitizers=options.sanitizer,
    )
    return options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="c_dataflow/run",
        description="Finds flows of input and reads of uninitialised variables in the C files of one program or "
        "library. The status is 0 without findings, 1 with some, and 2 after an error.",
        epilog="A PLACE is FUNCTION:return, FUNCTION:N for the Nth argument, or FUNCTION:N+ for that and the later "
        "ones. For a pointer it means the memory pointed to. Flags that take a PLACE or a FUNCTION may be repeated.",
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="compiled as C, whatever its suffix")
    add("-I", action="append", default=[], metavar="FOLDER", help="as for clang")
    add("-D", action="append", default=[], metavar="NAME[=VALUE]", help="as for clang")
    add("--cflag", action="append", default=[], metavar="FLAG", help="any other flag for clang, as --cflag=-std=c99")
    add("--analysis", choices=ANALYSES, help="(default: both)")
    add("--entry", action="append", default=[], metavar="FUNCTION", help="(default: all that others could call)")
    for flag, text in (
        ("--source", "holds input after a call"),
        ("--input", "a parameter that holds input when its function is called from outside"),
        ("--sink", "an argument that must not hold input"),
    ):
        add(flag, action="append", default=[], type=_place, metavar="PLACE", help=text)
    add("--sanitizer", action="append", default=[], metavar="FUNCTION", help="no input passes through it")
    add("--no-defaults", action="store_true", help="drop the built-in sources, inputs and sinks")
    add("--sarif", type=Path, metavar="FILE", help="also write the findings as SARIF 2.1.0")
    add("--write-problem", type=Path, metavar="FOLDER", help="write a file for each column, and solve nothing")
    add("--server", metavar="ADDRESS", help="unix:PATH or HOST:PORT, without TLS (default: a private daemon)")
    add("--workspace", default="default", metavar="NAME", help="(default: default)")
    add("--daemon", type=Path, metavar="FILE", help="the knasterd to start (default: the one built here, or on PATH)")
    add("--backend", choices=("cpu", "cuda"), help="of the private daemon (default: cpu)")
    return parser


def _place(text: str) -> Place:
    try:
        return Place.parse(text)
    except Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None
