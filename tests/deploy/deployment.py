"""What the deployment tests share: their arguments, processes, certificates and the rendered chart."""

import argparse
import atexit
import http.client
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NoReturn

import yaml

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "deploy/helm/knaster"
SERVER_NAME = "knaster.teams.svc"
SECRETS = {"tls": {"secretName": "certificate"}, "tokens": {"secretName": "tokens"}}
TOKEN = "operator-0123456789abcdef"
BUILT = (ROOT / "bazel-bin/client/cli", ROOT / "bazel-bin/server")
options = argparse.Namespace()


def environment(**variables: str) -> dict[str, str]:
    """The binaries under test come first, and no setting of the user's reaches them."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("KNASTER_", "HELM_", "KUBE"))}
    return kept | {"PATH": ":".join([*map(str, options.folders), kept["PATH"]])} | variables


def run(*command: object, text: str = "", seconds: int = 120, **variables: str) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    return subprocess.run(
        words, env=environment(**variables), input=text, capture_output=True, text=True, timeout=seconds
    )


def output(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode != 0:
        raise AssertionError(f"{done.args} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def helm_template(values: dict[str, Any]) -> subprocess.CompletedProcess[str]:
    return run("helm", "template", "knaster", CHART, "--namespace=teams", "--values=-", text=json.dumps(values))


def render(values: dict[str, Any]) -> dict[str, Any]:
    """The chart's objects, by KIND/NAME."""
    documents = yaml.safe_load_all(output(helm_template(values)))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in documents if each}


def write_secrets(folder: Path) -> None:
    """tls/ and tokens/, as Kubernetes mounts the chart's Secrets. Called again, it renews the certificate."""
    tls = folder / "tls"
    request = "openssl req -x509 -days 1 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    if not tls.exists():
        tls.mkdir(parents=True)
        output(run(*request.split(), "-subj", "/CN=authority", "-keyout", folder / "ca.key", "-out", tls / "ca.crt"))
        (folder / "tokens").mkdir()
        (folder / "tokens/tokens").write_text(f"{TOKEN} write:*\n")
    request += f" -subj /CN=knaster -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{SERVER_NAME}"
    files = ("-CA", tls / "ca.crt", "-CAkey", folder / "ca.key", "-keyout", tls / "tls.key", "-out", tls / "tls.crt")
    output(run(*request.split(), *files))


def http_get(host: str, port: int, path: str, headers: dict[str, str] | None = None) -> str:
    """Empty unless it answers 200."""
    with closing(http.client.HTTPConnection(host, port, timeout=30)) as connection, suppress(ConnectionError):
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        return response.read().decode() if response.status == 200 else ""
    return ""


class DeploymentTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # Deployments have fixed ports, so each server gets a loopback address of its own.
        network = f"127.{random.randrange(1, 255)}.{random.randrange(256)}"
        self.addresses = (f"{network}.{host}" for host in range(1, 255))

    def start(self, name: str, command: Sequence[object], **variables: str) -> subprocess.Popen[bytes]:
        """A server, which ends with the test, as do its children."""
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                env=environment(**variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

        def end() -> None:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

        self.addCleanup(end)
        # unittest runs no cleanups after an interrupt.
        atexit.register(end)
        return process

    def eventually(self, holds: Callable[[], object], what: str, seconds: int = 60) -> None:
        deadline = time.monotonic() + seconds
        while not holds():
            if time.monotonic() > deadline:
                logs = (f"{log.name}:\n{log.read_text()[-1500:]}" for log in sorted(self.folder.glob("*.log")))
                self.fail("\n".join([f"still waiting for {what}", *logs]))
            time.sleep(0.05)

    def assert_fails(self, done: subprocess.CompletedProcess[str], pattern: str) -> None:
        self.assertNotEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stderr, pattern)


Cases = Sequence[type[unittest.TestCase]]


def main(usual: Cases, long: Cases = (), folders: Sequence[Path] = BUILT) -> NoReturn:
    """Takes knaster and knasterd from `folders`, which is empty for tests that run neither."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--bin", dest="folders", type=lambda path: [Path(path).absolute()], default=folders)
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--counts", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.parse_intermixed_args(namespace=options)
    for binary in ("knaster", "knasterd"):
        if folders and not any((folder / binary).is_file() for folder in options.folders):
            parser.error(f"there is no {binary} in {' or '.join(map(str, options.folders))}")

    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{case}*" for case in options.cases] or None
    suite = unittest.TestSuite(map(loader.loadTestsFromTestCase, [*usual, *(long if options.long else ())]))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    result = unittest.TextTestRunner(verbosity=2).run(suite)
    failed = len(result.failures) + len(result.errors)
    passed = max(result.testsRun - failed - len(result.skipped), 0)
    if options.counts:
        options.counts.write_text(f"{passed} {failed} {len(result.skipped)}\n")
    print(f"{passed} passed, {failed} failed")
    sys.exit(failed > 0 or passed == 0)
