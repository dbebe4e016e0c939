"""Spells the path of a Unix socket for gRPC, which reads an address as a URI."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from urllib.parse import quote


def socket_target(path: str, owner: object) -> str:
    """The target is good for as long as `owner` lives."""
    if "," in path:
        # gRPC splits a path at its commas, even at escaped ones. A link needs none, and outlasts a restart.
        usual = tempfile.gettempdir()
        folder = tempfile.mkdtemp(prefix="knaster-", dir=usual if holds_socket(usual) and "," not in usual else "/tmp")
        weakref.finalize(owner, _remove, folder, os.getpid())
        link = Path(folder, "socket")
        link.symlink_to(Path(path).absolute())
        path = str(link)
    return "unix:" + quote(os.fsencode(path), safe="")


def holds_socket(folder: str) -> bool:
    """Whether it leaves room for a temporary folder and a socket, whose path has a short limit."""
    return len(os.fsencode(folder)) <= 80


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
