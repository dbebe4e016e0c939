"""Starts the platform wheel's commands. It lies outside the package, whose import would slow every one down."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def become(command: str) -> NoReturn:
    # Python ignores these, and the command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    program = Path(__file__).parent / "knaster" / "_tree" / "bin" / command
    os.execv(program, [str(program), *sys.argv[1:]])
