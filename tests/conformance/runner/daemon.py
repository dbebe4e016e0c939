"""A daemon that keeps its address and its data across restarts, and the files that secure it."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = os.environ.get("KNASTER_TEST_DAEMON") or str(ROOT / "bazel-bin/server/knasterd")


class Daemon:
    def __init__(self, folder: Path, flags: Sequence[str] = (), tcp: bool = False, socket: str = "socket") -> None:
        self.address = "127.0.0.1:0" if tcp else f"unix:{folder}/{socket}"
        self.data = folder / "data"
        self._command = [PROGRAM, "--backend", "cpu", "--exit-with-stdin", "--data-dir", str(self.data), *flags]
        self._log = folder / "log"
        self.start()

    def start(self) -> None:
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*self._command, "--listen", self.address],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line.startswith("listening on "):
            raise RuntimeError(f"knasterd did not start: {self._log.read_text()}")
        self.address = line.removeprefix("listening on ").strip()

    def stop(self, kill: bool = False) -> None:
        if self._process.poll() is None:
            if kill:
                self._process.kill()
            self._process.communicate()

    def restart(self) -> None:
        self.stop(kill=True)
        self.start()

    def damage_largest_file(self) -> None:
        path = max(self.data.rglob("*"), key=lambda path: path.stat().st_size)
        # In place, since the daemon may be reading it.
        with path.open("r+b") as file:
            middle = file.seek(path.stat().st_size // 2)
            os.pwrite(file.fileno(), bytes([file.read(1)[0] ^ 1]), middle)


def write_secrets(folder: Path) -> None:
    """The certificates and token files of the cases."""

    def certify(name: str, *options: str) -> None:
        request = "openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run([*request.split(), *files, *options], cwd=folder, check=True, capture_output=True)

    leaf = ("-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    certify("ca")
    certify("other-ca")
    certify("server", *leaf, "-addext", "subjectAltName=DNS:knaster.test,IP:127.0.0.1")
    certify("client", *leaf)
    rights = {"writer": "write:team", "reader": "read:team", "auditor": "read:team", "stranger": "write:other"}
    (folder / "tokens").write_text("".join(f"token-of-the-{who} {right}\n" for who, right in rights.items()))
    (folder / "writer-token").write_bytes(b"token-of-the-writer\r\n")
