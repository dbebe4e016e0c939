"""One daemon for all tests, and the front end run against it."""

from __future__ import annotations

import io
import os
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple

from c_dataflow.daemon import find_daemon, private_daemon
from c_dataflow.main import main

PROGRAMS = Path(__file__).parent / "programs"
BACKEND = os.environ.get("KNASTER_TEST_BACKEND", "cpu")
# Closed when the last test has run.
DAEMONS = ExitStack()


class Outcome(NamedTuple):
    status: int
    output: str
    log: str


def daemon_program() -> Path:
    return Path(os.environ.get("KNASTER_TEST_DAEMON") or find_daemon())


@cache
def server() -> str:
    return DAEMONS.enter_context(private_daemon(daemon_program(), BACKEND))


def run(*arguments: str | Path) -> Outcome:
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as log:
        status = main([f"--server={server()}", *map(str, arguments)])
    return Outcome(status, output.getvalue(), log.getvalue())
