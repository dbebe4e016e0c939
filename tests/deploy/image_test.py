"""Builds deploy/Dockerfile with buildah and runs the image, in a network namespace that has only loopback."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from deployment import ROOT, SERVER_NAME, TOKEN, DeploymentTest, main, options, output, render, run, write_secrets
from release_tree import ReleaseTreeTest

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "knaster")
VOLUME = "/var/lib/knaster"
AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
USER = 10001


def base_system() -> Path:
    """The packages of debian:bookworm-slim, from the host's Debian sources, so that no registry is needed."""
    tarball = CACHE / "bookworm-minbase.tar"
    if not tarball.exists():
        sources = [path for path in [Path("/etc/apt/sources.list.d/debian.sources")] if path.exists()]
        part = tarball.with_suffix(f".{os.getpid()}.tar")
        output(run("mmdebstrap", "--quiet", "--variant=minbase", "bookworm", part, *sources, seconds=900))
        part.rename(tarball)
    return tarball


class ImageTest(DeploymentTest):
    """The image around a finished release tree."""

    buildah: list[str]
    config: dict[str, Any]

    @classmethod
    def build_flags(cls) -> list[str]:
        return [f"--build-context=release={options.folders[0].parent}"]

    @classmethod
    def setUpClass(cls) -> None:
        store = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.buildah = f"env TMPDIR={store} buildah --root={store}/r --runroot={store}/s".split()

        def buildah(*arguments: object) -> str:
            return output(run(*cls.buildah, *arguments, seconds=7200))

        buildah("from", "--name=base", "scratch")
        buildah("add", "base", base_system(), "/")
        buildah("commit", "--rm", "base", "localhost/base")
        # Only Docker's format has a place for the health check.
        flags = (
            "--isolation=chroot --pull-never --format=docker --build-arg=BASE=localhost/base --tag=localhost/knaster"
        )
        buildah("build", *flags.split(), *cls.build_flags(), f"--file={ROOT}/deploy/Dockerfile", ROOT)
        cls.config = json.loads(buildah("inspect", "--type=image", "localhost/knaster"))["Docker"]["config"]

    def setUp(self) -> None:
        super().setUp()
        self.network = f"knaster-test-{os.getpid()}"
        output(run("ip", "netns", "add", self.network))
        self.addCleanup(run, "ip", "netns", "delete", self.network)
        self.addCleanup(self.kill_all)
        output(run("ip", "-netns", self.network, "link", "set", "lo", "up"))
        self.new_container()
        # As Docker fills a new volume.
        root = output(run(*self.buildah, "mount", self.container)).strip()
        output(run("cp", "--archive", root + VOLUME, self.folder / "volume"))
        self.mounts = [f"--volume={self.folder}/volume:{VOLUME}"]

    def new_container(self) -> None:
        self.container = output(run(*self.buildah, "from", "--pull-never", "localhost/knaster")).strip()
        self.addCleanup(run, *self.buildah, "rm", self.container)

    def processes(self) -> list[int]:
        return [int(pid) for pid in output(run("ip", "netns", "pids", self.network)).split()]

    def kill_all(self) -> None:
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def in_container(self, *command: str, **variables: str) -> list[str]:
        flags = ["--isolation=chroot", "--cap-drop=ALL", *self.mounts]
        flags += [f"--env={name}={value}" for name, value in variables.items()]
        return ["ip", "netns", "exec", self.network, *self.buildah, "run", *flags, self.container, "--", *command]

    def knaster(self, *arguments: str, text: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
        variables = {"KNASTER_SERVER": "127.0.0.1:7470"} | variables
        return run(*self.in_container("knaster", *arguments, **variables), text=text)

    def healthy(self, **variables: str) -> bool:
        kind, *command = self.config["Healthcheck"]["Test"]
        self.assertEqual(kind, "CMD")
        return run(*self.in_container(*command, **variables)).returncode == 0

    def start_daemon(self, *arguments: str) -> tuple[subprocess.Popen[bytes], int]:
        """The container, and the daemon's process id."""
        container = self.start("knasterd", self.in_container(*self.config["Entrypoint"], *arguments))
        return container, self.await_daemon()

    def daemons(self) -> list[int]:
        found = []
        for pid in self.processes():
            with suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{pid}/comm").read_text() == "knasterd\n":
                    found.append(pid)
        return found

    def await_daemon(self) -> int:
        # A `buildah run` removes the mount points that it made, so none may end while the daemon's makes its own.
        self.eventually(lambda: bool(self.daemons()), "the daemon")
        self.eventually(self.healthy, "health")
        (pid,) = self.daemons()
        return pid

    def test_it_computes_without_a_gpu_or_root_and_ends_on_sigterm(self) -> None:
        self.assertFalse(self.healthy())
        container, pid = self.start_daemon("--insecure")
        self.assertRegex(Path(f"/proc/{pid}/status").read_text(), rf"Uid:(\t{USER}){{4}}\nGid:(\t{USER}){{4}}\n")
        self.assertEqual(output(self.knaster("reach", "-", "--from=a", text="a b\nb c\n")), "a\t0\nb\t1\nc\t2\n")
        program = (ROOT / "examples/saxpy.txtpb").read_text()
        self.assertIn(".entry", output(self.knaster("compile", "-", "--ptx", text=program)))
        os.kill(pid, signal.SIGTERM)
        # Docker waits 10 seconds by default.
        self.assertEqual(container.wait(10), 0)
        self.assertFalse(self.healthy())

    def test_a_durable_image_outlives_its_container(self) -> None:
        # A freshly formatted volume has this folder, which the daemon may not read.
        (self.folder / "volume/lost+found").mkdir(0o700)
        container, pid = self.start_daemon("--insecure")
        output(self.knaster("upload", "-", "--format=raw", "--as=kept", text="1234"))
        output(self.knaster("upload", "-", "--format=raw", "--as=lost", "--no-durable", text="5678"))
        os.kill(pid, signal.SIGKILL)
        container.wait(60)
        self.new_container()
        self.start_daemon("--insecure")
        self.assertEqual(re.findall(r"^\S+", output(self.knaster("ls")), re.MULTILINE), ["kept"])
        self.assertEqual(output(self.knaster("download", "kept", "-o", "-")), "1234")

    def test_it_needs_secrets_and_stays_healthy_with_them(self) -> None:
        self.assert_fails(run(*self.in_container(*self.config["Entrypoint"])), "--insecure")
        secrets = self.folder / "secrets"
        write_secrets(secrets)
        output(run("chown", "--recursive", USER, secrets))
        self.mounts.append(f"--volume={secrets}:/secrets:ro")
        self.start_daemon(
            "--tls-cert=/secrets/tls/tls.crt", "--tls-key=/secrets/tls/tls.key", "--tokens=/secrets/tokens/tokens"
        )
        tls = {"KNASTER_TLS_CA": "/secrets/tls/ca.crt", "KNASTER_TLS_SERVER_NAME": SERVER_NAME}
        self.assertTrue(self.healthy(**tls))
        self.assert_fails(self.knaster("ls", text="", **tls), "token")
        output(self.knaster("ls", text="", KNASTER_TOKEN=TOKEN, **tls))

    def test_it_has_the_systems_authorities_and_the_command_trusts_them(self) -> None:
        self.assertIn("-----BEGIN CERTIFICATE-----", output(run(*self.in_container("cat", AUTHORITIES))))
        secrets = self.folder / "secrets"
        write_secrets(secrets)
        output(run("chown", "--recursive", USER, secrets))
        self.mounts.append(f"--volume={secrets}:/secrets:ro")
        self.start_daemon("--insecure", "--tls-cert=/secrets/tls/tls.crt", "--tls-key=/secrets/tls/tls.key")
        tls = {"KNASTER_TLS": "1", "KNASTER_TLS_SERVER_NAME": SERVER_NAME}
        self.assert_fails(self.knaster("ls", text="", **tls), "(?i)certificate")
        self.mounts.append(f"--volume={secrets}/tls/ca.crt:{AUTHORITIES}:ro")
        output(self.knaster("ls", text="", **tls))

    def test_it_looks_for_the_driver_where_gke_mounts_it(self) -> None:
        driver = self.folder / "nvidia/lib64"
        driver.mkdir(parents=True)
        (driver / "libcuda.so.1").touch()
        self.mounts.append(f"--volume={driver.parent}:/usr/local/nvidia:ro")
        # The loader names each file that it tries, and stops at the first that exists.
        done = run(*self.in_container(*self.config["Entrypoint"], "--insecure", "--backend=cuda", LD_DEBUG="libs"))
        tried = re.findall(r"trying file=(\S+/libcuda\.so\.1)$", done.stderr, re.MULTILINE)
        self.assertEqual(tried[-1:], ["/usr/local/nvidia/lib64/libcuda.so.1"], done.stderr[-2000:])

    def test_the_charts_command_and_the_rebalancing_script_run_in_it(self) -> None:
        objects = render({"insecure": True, "gpus": 0, "proxy": {"resolver": "127.0.0.1"}})
        (pod,) = objects["StatefulSet/knaster"]["spec"]["template"]["spec"]["containers"]
        command = [word.replace("0.0.0.0", "127.0.0.1") for word in pod["command"] + pod["args"]]
        self.start("knasterd", self.in_container(*command, POD_NAME="knaster-0"))
        config = objects["ConfigMap/knaster-proxy"]["data"]["nginx.conf"].replace("0.0.0.0", "127.0.0.2")
        (self.folder / "nginx.conf").write_text(config.replace("/tmp/", f"{self.folder}/"))
        nginx = ("nginx", "-e", "stderr", "-g", "user root root;", "-c", self.folder / "nginx.conf")
        self.start("nginx", ["ip", "netns", "exec", self.network, *nginx])
        self.await_daemon()
        output(self.knaster("upload", "-", "--format=raw", "--as=a", text="1234", KNASTER_SERVER="127.0.0.1:7500"))
        listing = output(run(*self.in_container("knaster-rebalance", "127.0.0.2", "127.0.0.1")))
        self.assertEqual(listing, "workspace=default stored=0 now=0 next=0\n")


class CompiledImageTest(ImageTest):
    """The image that `docker build` makes."""

    @classmethod
    def build_flags(cls) -> list[str]:
        """Lends the host's toolchain and Bazel's cache, whose keys are the sources and commands.

        A conda environment works only at the path it was installed to. From elsewhere, everything is compiled.
        """
        mounts = [f"--volume={CACHE}:{CACHE}"] if Path("/root/.cache/knaster") == CACHE else []
        if micromamba := shutil.which("micromamba"):
            mounts.append(f"--volume={micromamba}:/usr/local/bin/micromamba:ro")
        return mounts


if __name__ == "__main__":
    main([ReleaseTreeTest, ImageTest], long=[CompiledImageTest], folders=[ROOT / "dist/knaster/bin"])
