"""The release tree takes nothing from the machine that built it."""

import re

from deployment import ROOT, SERVER_NAME, DeploymentTest, options, output, run, write_secrets


class ReleaseTreeTest(DeploymentTest):
    def test_no_file_names_the_builders_prefix(self) -> None:
        prefix = output(run(ROOT / "dev", "printenv", "CONDA_PREFIX")).strip().encode()
        tree = options.folders[0].parent
        self.assertEqual([file for file in tree.rglob("*") if file.is_file() and prefix in file.read_bytes()], [])

        # A program of the user's that links the client loads this library too, and may not forbid its configuration.
        (library,) = tree.glob("lib/libcrypto.so*")
        folders = dict(re.findall(rb'(OPENSSLDIR|ENGINESDIR|MODULESDIR): "(/\w*)', library.read_bytes()))
        self.assertEqual(folders, dict.fromkeys([b"OPENSSLDIR", b"ENGINESDIR", b"MODULESDIR"], b"/nonexistent"))

    def test_tls_works_without_that_prefix(self) -> None:
        write_secrets(self.folder)
        tls, address = self.folder / "tls", f"{next(self.addresses)}:7470"
        flags = [f"--listen={address}", "--backend=cpu", f"--tls-cert={tls}/tls.crt", f"--tls-key={tls}/tls.key"]
        self.start("knasterd", ["knasterd", *flags])
        command = ("knaster", f"--server={address}", f"--tls-ca={tls}/ca.crt", f"--tls-server-name={SERVER_NAME}", "ls")
        self.eventually(lambda: run(*command).returncode == 0, "the daemon to serve TLS")
