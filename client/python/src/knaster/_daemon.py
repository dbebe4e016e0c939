"""A private daemon, which ends with its owner."""

import os
import select
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from ._errors import DeadlineExceededError, InvalidArgumentError, UnavailableError
from ._settings import StrPath
from ._socket_path import holds_socket

# Only the platform wheel has this folder.
_BUNDLED = Path(__file__).parent / "_tree" / "bin"
_GRACE_SECONDS = 10


def _find_program() -> str:
    program = shutil.which("knasterd", path=_BUNDLED) or shutil.which("knasterd")
    if program is None:
        raise UnavailableError(
            "knasterd is neither in this package nor on PATH; install the platform wheel, or give its path to local()"
        )
    return program


class Daemon:
    """It exits when its standard input ends, so it cannot outlive this process, however that ends."""

    def __init__(self, program: StrPath | None, flags: Sequence[str], log: StrPath | None, timeout: float) -> None:
        if isinstance(flags, str):
            raise InvalidArgumentError('flags must be a list, such as ["--threads", "4"]')
        program = program or _find_program()
        parent = tempfile.gettempdir()
        folder = Path(tempfile.mkdtemp(prefix="knaster-", dir=parent if holds_socket(parent) else "/tmp"))
        self.address = f"unix:{folder}/socket"
        log = Path(log or folder / "log")
        try:
            with log.open("wb") as errors:
                process = subprocess.Popen(
                    [program, "--listen", self.address, "--exit-with-stdin", *flags],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    # It then misses the terminal's Ctrl-C, which is for the owner to act on.
                    start_new_session=True,
                )
        except OSError as error:
            shutil.rmtree(folder)
            raise UnavailableError(f"cannot start {program}: {error}") from None
        assert process.stdin and process.stdout
        _inputs.add(process.stdin)
        self.stop = weakref.finalize(self, _stop, process, folder, os.getpid())
        try:
            _await_ready(process, process.stdout, log, timeout)
        except BaseException:
            process.kill()
            self.stop()
            raise


def _await_ready(process: subprocess.Popen[bytes], output: IO[bytes], log: Path, timeout: float) -> None:
    poll = select.poll()
    poll.register(output, select.POLLIN)
    if not poll.poll(timeout * 1000):
        raise DeadlineExceededError(f"knasterd was not ready within {timeout} s")
    if not output.readline().startswith(b"listening on "):
        _end(process)
        said = log.read_text(errors="replace").strip() if log.is_file() else ""
        raise UnavailableError(f"the private daemon did not start (status {process.returncode}): {said}")


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        try:
            process.communicate(timeout=_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
    with process:
        pass


def _stop(process: subprocess.Popen[bytes], folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        _end(process)
        shutil.rmtree(folder, ignore_errors=True)


_inputs: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()


def _release_inputs() -> None:
    """A forked child that held a daemon's input open would keep it alive."""
    for pipe in _inputs:
        pipe.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_inputs)
