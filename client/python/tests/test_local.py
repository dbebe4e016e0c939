"""The private daemon ends with its owner, however that ends."""

import asyncio
import contextlib
import gc
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import DAEMON, ENDLESS, wait_until

import knaster

CPU = ["--backend", "cpu"]


@pytest.fixture
def folder(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Takes the daemons' folders. Pytest's own paths are too long for a socket."""
    # Pytest chooses its own on first use, and must not choose this one.
    tmp_path_factory.getbasetemp()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        monkeypatch.setenv("TMPDIR", name)
        monkeypatch.setattr(tempfile, "tempdir", name)
        yield Path(name)


def daemons_in(folder: Path) -> int:
    found = 0
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += f"--listen\0unix:{folder}/".encode() in command.read_bytes()
    return found


@contextlib.contextmanager
def owner(code: str) -> Iterator["subprocess.Popen[str]"]:
    """A process that has made a call to its private daemon, and then runs `code`."""
    start = f"import os, sys, knaster\nclient = knaster.local({str(DAEMON)!r}, flags={CPU})\nclient.info()\n"
    command = [sys.executable, "-u", "-c", start + textwrap.dedent(code)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_closing_ends_it_and_removes_its_folder(folder: Path) -> None:
    with knaster.local(DAEMON, flags=CPU) as client:
        assert daemons_in(folder) == 1
        assert [path.stat().st_mode & 0o777 for path in folder.iterdir()] == [0o700]
    client.close()
    assert (daemons_in(folder), list(folder.iterdir())) == (0, [])


def test_a_handle_keeps_it_alive(folder: Path) -> None:
    buffer = knaster.local(DAEMON, flags=CPU).upload_buffer("b", b"x")
    gc.collect()
    assert buffer.describe().version == 1
    del buffer
    gc.collect()
    assert daemons_in(folder) == 0


def test_it_ends_when_its_owner_exits(folder: Path) -> None:
    with owner("") as process:
        assert process.wait() == 0
    assert (daemons_in(folder), list(folder.iterdir())) == (0, [])


def test_it_ends_when_its_owner_is_killed_even_if_a_forked_child_lives_on(folder: Path) -> None:
    with owner("os.fork() or print('forked'); sys.stdin.read()") as process:
        assert process.stdout.readline() == "forked\n"
        assert daemons_in(folder) == 1
        process.kill()
        wait_until(lambda: daemons_in(folder) == 0)


def test_a_forked_child_is_refused_calls_and_leaves_the_daemon_alone(folder: Path) -> None:
    code = """
        if os.fork() == 0:
            try:
                client.info()
            except knaster.FailedPreconditionError as error:
                print("spawn" in str(error))
            client.close()
            sys.exit()
        print(os.wait()[1], client.list_images())
    """
    with owner(code) as process:
        assert process.communicate()[0] == "True\n0 []\n"


def test_ctrl_c_cancels_the_call_and_spares_the_daemon(folder: Path) -> None:
    code = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        print(client.address)
        try:
            client.run_egglog({ENDLESS!r})
        except KeyboardInterrupt:
            while client.info().running_jobs:
                pass
            print("idle")
    """
    with owner(code) as process, knaster.connect(process.stdout.readline().strip()) as watcher:
        wait_until(lambda: watcher.info().running_jobs == 1)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate()[0] == "idle\n"


def test_a_cancelled_start_leaves_nothing(folder: Path) -> None:
    async def cancel_a_start() -> None:
        start = asyncio.create_task(knaster.aio.local(DAEMON, flags=CPU))
        while not any(folder.iterdir()):
            await asyncio.sleep(0)
        if not start.cancel():
            await start.result().close()

    asyncio.run(cancel_a_start())
    assert (daemons_in(folder), list(folder.iterdir())) == (0, [])


def test_a_failed_start_says_why(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(knaster.UnavailableError, match="--no-such-flag"):
        knaster.local(DAEMON, flags=["--no-such-flag"])
    with pytest.raises(knaster.UnavailableError, match="cannot start"):
        knaster.local(folder / "missing")
    with pytest.raises(knaster.InvalidArgumentError, match="must be a list"):
        knaster.local(DAEMON, flags="--backend cpu")
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(knaster.UnavailableError, match="platform wheel"):
        knaster.local()
    assert list(folder.iterdir()) == []


def test_a_start_that_hangs_is_ended(folder: Path, tmp_path: Path) -> None:
    silent = tmp_path / "silent"
    silent.write_text("#!/bin/sh\nread line\n")
    silent.chmod(0o700)
    with pytest.raises(TimeoutError):
        knaster.local(silent, start_timeout=0.05)
    assert (daemons_in(folder), list(folder.iterdir())) == (0, [])


def test_a_temporary_folder_that_cannot_hold_a_socket(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    awkward = tmp_path / ("100% long " * 12)
    awkward.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(awkward))
    with knaster.local(DAEMON, flags=[*CPU, "--log-level", "info"], log=awkward / "log") as client:
        client.list_images()
    assert "ListImages" in (awkward / "log").read_text()


@pytest.mark.parametrize("name", ["a #b?c%41 é", "a,b"])
def test_a_temporary_folder_with_an_odd_name(folder: Path, monkeypatch: pytest.MonkeyPatch, name: str) -> None:
    (folder / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder / name))
    with knaster.local(DAEMON, flags=CPU) as client:
        assert client.address.startswith(f"unix:{folder}/{name}/")
        assert client.list_images() == []
        monkeypatch.chdir(folder)
        assert knaster.connect(client.address.replace(f"{folder}/", "")).list_images() == []
    assert list((folder / name).iterdir()) == []
