#!/usr/bin/env -S python3 -B
"""The daemon as its operator meets it: certificates, the token file, the log, metrics, ranges and the health port."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path.cwd()
KNASTER, KNASTERD = ROOT / "client/cli/knaster", ROOT / "server/knasterd"
GRAPH = str(ROOT / "examples/modules.csv")
WRITER, READER, OTHER = (f"{role}-5ecre7-0123456789" for role in ("writer", "reader", "other"))
TOKENS = f"{WRITER} write:default name:ci\n{READER} read:default,shared\n"
TLS = ("--tls-cert", "server.crt", "--tls-key", "server.key")
METRICS = ("--metrics-listen", "127.0.0.1:0")
HEALTH = "grpc.health.v1.Health/Check"
LIST = "knaster.v1.ImageService/ListImages"


def run(*command: str | Path, **variables: str) -> str:
    """What it printed on both streams, and then its exit status."""
    done = subprocess.run(
        command, env=os.environ | variables, input=b"", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=60
    )
    return f"{done.stdout.decode()}exit {done.returncode}"


def certify(name: str, authority: str | None = None) -> None:
    command = "openssl req -x509 -days 1 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    command += f" -subj /CN={name} -keyout {name}.key -out {name}.crt"
    if authority is not None:
        command += f" -CA {authority}.crt -CAkey {authority}.key -addext basicConstraints=CA:FALSE"
        command += " -addext subjectAltName=IP:127.0.0.1,DNS:knaster.test"
    subprocess.run(command.split(), check=True, capture_output=True)


class DaemonTest(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        Path("tokens").write_text(TOKENS)

    def start(self, *flags: str, stderr: int | None = None, **variables: str) -> None:
        listen = () if "--listen" in flags else ("--listen", "127.0.0.1:0")
        command = [str(KNASTERD), "--backend", "cpu", *listen, *flags]
        with Path("log").open("w") as log:
            self.daemon = subprocess.Popen(
                command,
                env=os.environ | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log if stderr is None else stderr,
                text=True,
            )
        self.enterContext(self.daemon)
        self.addCleanup(self.daemon.kill)
        assert self.daemon.stdout is not None
        ready = self.daemon.stdout.readline()
        self.assertRegex(ready, "^listening on ", Path("log").read_text())
        self.address = ready.split()[-1]

    def stop(self) -> str:
        self.daemon.terminate()
        self.assertEqual(self.daemon.wait(60), 0)
        return Path("log").read_text()

    def refusal(self, *flags: str) -> str:
        listen = () if "--listen" in flags else ("--listen", "127.0.0.1:0")
        printed = run(KNASTERD, "--backend", "cpu", "--exit-with-stdin", *listen, *flags)
        self.assertRegex(printed, "exit [12]$")
        return printed

    def knaster(self, *arguments: str, **variables: str) -> str:
        return run(KNASTER, "--server", self.address, *arguments, **variables)

    def grpcurl(self, method: str, *headers: str, request: str = "{}") -> str:
        return run("grpcurl", "-v", "-plaintext", *(f"-H={h}" for h in headers), "-d", request, self.address, method)

    def address_of(self, service: str) -> str:
        return str(re.findall(rf"serving {service} on (?:http://)?([\d.:]+)", Path("log").read_text())[0])

    def events(self, kind: str) -> list[dict[str, Any]]:
        lines = [line for line in Path("log").read_text().split("\n")[:-1] if not line.startswith("knasterd: ")]
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def get(self, path: str) -> tuple[int, str]:
        with contextlib.closing(http.client.HTTPConnection(self.address_of("metrics"), timeout=60)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metrics(self) -> dict[str, float]:
        samples = [line.rsplit(" ", 1) for line in self.get("/metrics")[1].splitlines() if not line.startswith("#")]
        return {name: float(value) for name, value in samples}

    def eventually(self, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + 60
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def assert_works(self, printed: str) -> None:
        self.assertRegex(printed, "exit 0$")


class TlsTest(DaemonTest):
    def setUp(self) -> None:
        super().setUp()
        for name, authority in [("ca", None), ("rogue", None), ("server", "ca"), ("client", "ca"), ("forged", "rogue")]:
            certify(name, authority)

    def test_the_client_checks_the_daemon(self) -> None:
        self.start(*TLS, "--tokens", "tokens")
        self.assert_works(self.knaster("upload", GRAPH, "--as", "g", "--tls-ca", "ca.crt", KNASTER_TOKEN=WRITER))
        self.assert_works(self.knaster("reach", "@g", "--from", "app", KNASTER_TLS_CA="ca.crt", KNASTER_TOKEN=READER))
        self.assert_works(
            self.knaster("ls", "--tls-ca", "ca.crt", "--tls-server-name", "knaster.test", KNASTER_TOKEN=READER)
        )
        self.assertIn("needs a token", self.knaster("ls", "--tls-ca", "ca.crt"))
        for wrong in ["", "--tls", "--tls-ca rogue.crt", "--tls-ca ca.crt --tls-server-name other.test"]:
            self.assertIn("unavailable", self.knaster("ls", *wrong.split(), KNASTER_TOKEN=READER), wrong)
        self.assertIn("SERVING", run("grpcurl", "-cacert", "ca.crt", self.address, HEALTH))

    def test_the_daemon_checks_the_client(self) -> None:
        self.start(*TLS, "--tls-client-ca", "ca.crt")
        files = {"KNASTER_TLS_CA": "ca.crt", "KNASTER_TLS_CERT": "client.crt", "KNASTER_TLS_KEY": "client.key"}
        self.assert_works(self.knaster("upload", GRAPH, "--as", "g", **files))
        self.assertIn("unavailable", self.knaster("ls", "--tls-ca", "ca.crt"))
        self.assertIn("unavailable", self.knaster("ls", "--tls-cert", "forged.crt", "--tls-key", "forged.key", **files))
        self.assertIn("go together", self.knaster("ls", "--tls-cert", "client.crt"))
        self.assertIn("no unencrypted private key", self.knaster("ls", "--tls-key", "client.crt", **files))
        self.assert_works(run(KNASTER, "--backend", "cpu", "ls", **files))

    def test_certificates_change_without_a_restart(self) -> None:
        self.start(*TLS)
        shutil.copy("forged.crt", "server.crt")
        self.eventually(lambda: self.events("library"))
        shutil.copy("forged.key", "server.key")
        self.eventually(lambda: self.knaster("ls", "--tls-ca", "rogue.crt").endswith("exit 0"))
        self.assertIn("unavailable", self.knaster("ls", "--tls-ca", "ca.crt"))
        self.stop()

    def test_sighup_rereads_tokens_and_certificates(self) -> None:
        self.start(*TLS, "--tokens", "tokens")
        Path("tokens").write_text(f"{OTHER} read:default\n")
        shutil.copy("forged.crt", "server.crt")
        self.daemon.send_signal(signal.SIGHUP)
        self.eventually(lambda: self.events("certificates_not_loaded"))
        self.assertEqual(self.events("tokens_loaded")[-1]["tokens"], 1)
        shutil.copy("forged.key", "server.key")
        self.daemon.send_signal(signal.SIGHUP)
        self.eventually(lambda: self.events("certificates_loaded"))
        self.eventually(lambda: self.knaster("ls", "--tls-ca", "rogue.crt", KNASTER_TOKEN=OTHER).endswith("exit 0"))
        self.stop()

    def test_no_configuration_of_openssl_is_read(self) -> None:
        # With it, no cipher could be found.
        only_fips = "openssl_conf = init\n[init]\nalg_section = all\n[all]\ndefault_properties = fips=yes\n"
        Path("openssl.cnf").write_text(only_fips)
        self.start(*TLS, OPENSSL_CONF="openssl.cnf")
        self.assert_works(self.knaster("upload", GRAPH, "--as", "g", "--tls-ca", "ca.crt"))

    def test_wrong_files_stop_the_start(self) -> None:
        run("openssl", "pkey", "-in", "server.key", "-aes128", "-passout", "pass:word", "-out", "locked.key")
        for flags, message in [
            ("--tls-cert server.crt", "requires --tls-key"),
            ("--tls-client-ca ca.crt", "requires --tls-cert"),
            ("--tls-cert missing --tls-key server.key", "cannot read the file of --tls-cert"),
            ("--tls-cert server.key --tls-key server.key", "holds no certificate"),
            ("--tls-cert server.crt --tls-key locked.key", "holds no unencrypted private key"),
            ("--tls-cert server.crt --tls-key client.key", "does not belong"),
            ("--tls-cert server.crt --tls-key server.key --tls-client-ca tokens", "--tls-client-ca holds no"),
        ]:
            self.assertIn(message, self.refusal(*flags.split()))


class AddressTest(DaemonTest):
    # Addresses are checked before files are read, and files before anything listens. Each case names a missing file,
    # so that nothing can come to listen beyond loopback.
    def test_beyond_loopback_needs_encryption_and_authentication(self) -> None:
        tls, tokens = "--tls-cert missing --tls-key missing", "--tokens missing"
        for flags, message in [
            (f"--listen 0.0.0.0:0 {tls}", "not authenticated"),
            (f"--listen [::]:0 {tokens}", "not encrypted"),
            (f"--listen 0.0.0.0:0 {tokens} --insecure-metrics", "not encrypted"),
            (f"--listen 0.0.0.0:0 {tls} {tokens}", "cannot read"),
            (f"--listen 0.0.0.0:0 {tls} --tls-client-ca missing", "cannot read"),
            (f"--listen 0.0.0.0:0 {tokens} --insecure", "cannot read"),
            (f"--metrics-listen 0.0.0.0:0 {tls} {tokens}", "pass --insecure-metrics"),
            (f"--metrics-listen 0.0.0.0:0 {tokens} --insecure-metrics", "cannot read"),
            (f"--metrics-listen 9090 {tokens}", "is not HOST:PORT"),
            (f"--health-listen 0.0.0.0:0 {tokens}", "cannot read"),
            (f"--health-listen 9090 {tokens}", "neither HOST:PORT nor unix:PATH"),
        ]:
            self.assertIn(message, self.refusal(*flags.split()), flags)

    def test_a_sockets_path_is_literal(self) -> None:
        for name in ("a#b", "a?b=c", "a,b", "a%41", "100%"):
            self.start("--listen", f"unix:{name}", "--health-listen", f"unix:{name}.health")
            self.assertEqual(self.address, f"unix:{name}")
            self.assertTrue(Path(name).is_socket() and Path(f"{name}.health").is_socket())
            self.assert_works(self.knaster("ls"))
            self.stop()

    def test_a_port_in_use_stops_the_start(self) -> None:
        self.start()
        self.assertIn("for metrics: it is in use", self.refusal("--metrics-listen", self.address))
        self.assertIn("for health: it is in use", self.refusal("--health-listen", self.address))

    def test_the_health_port_serves_only_health_and_fails_while_calls_drain(self) -> None:
        self.start("--health-listen", "127.0.0.1:0", *METRICS)
        port = self.address_of("health")
        self.assert_works(run("grpcurl", "-plaintext", "-protoset-out", "api", self.address, "describe"))
        ask = ("grpcurl", "-plaintext", "-protoset", "api", port)
        self.assertIn('"SERVING"', run(*ask, HEALTH))
        self.assertIn("Unimplemented", run(*ask, LIST))
        self.assertIn("does not support the reflection API", run("grpcurl", "-plaintext", port, "list"))

        command = ["grpcurl", "-plaintext", "-d", "@", self.address, "knaster.v1.ImageService/UploadBuffer"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as upload:
            self.eventually(lambda: self.metrics()["knaster_requests_in_progress"] == 1)
            self.daemon.terminate()
            self.eventually(lambda: self.metrics()["knaster_serving"] == 0)
            self.assertIn('"NOT_SERVING"', run(*ask, HEALTH))
            self.assertIn(b'"version": "1"', upload.communicate(b'{"name": "late"}')[0])
        self.assertEqual(self.daemon.wait(60), 0)

    def test_a_call_that_outlasts_the_drain_is_cancelled(self) -> None:
        self.start("--drain-seconds", "0.1", "--idle-timeout", "600", *METRICS)
        command = ["grpcurl", "-plaintext", "-d", "@", self.address, "knaster.v1.ImageService/UploadBuffer"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
            self.eventually(lambda: self.metrics()["knaster_requests_in_progress"] == 1)
            self.stop()
        self.assertEqual(self.events("stopping")[0]["grace_seconds"], 0.1)
        self.assertEqual(self.events("call")[0]["code"], "CANCELLED")


class TokenTest(DaemonTest):
    def test_tokens_change_without_a_restart(self) -> None:
        self.start("--tokens", "tokens", *METRICS)
        self.assertIn("unknown", self.knaster("ls", KNASTER_TOKEN=OTHER))
        Path("next").write_text(f"{OTHER} write:*\n{WRITER} read:default\n")
        Path("next").replace("tokens")
        self.eventually(lambda: self.knaster("ls", KNASTER_TOKEN=OTHER).endswith("exit 0"))
        self.assertIn("revoked", self.knaster("ls", KNASTER_TOKEN=READER))
        self.assertIn("may only read", self.knaster("upload", GRAPH, "--as", "g", KNASTER_TOKEN=WRITER))

        Path("tokens").write_text(f"{READER} reed:default\n")
        self.eventually(lambda: self.events("tokens_not_loaded"))
        self.assertIn("line 1, word 2", self.events("tokens_not_loaded")[0]["message"])
        self.assertEqual([self.metrics()[name] for name in ("knaster_token_file_valid", "knaster_tokens")], [0, 2])
        self.assert_works(self.knaster("ls", KNASTER_TOKEN=OTHER))

        Path("tokens").write_text("")
        self.eventually(lambda: "revoked" in self.knaster("ls", KNASTER_TOKEN=OTHER))
        self.assertIn("needs a token", self.knaster("ls"))
        self.assertEqual(self.metrics()["knaster_token_file_valid"], 1)

    def test_files_as_people_save_them(self) -> None:
        text = f"\ufeff# Équipe\r\n\r\n  {WRITER}\tREAD:default  Write:default # ci\r{READER} read:a,default"
        Path("tokens").write_bytes(text.encode())
        Path("mine").write_bytes(f"\ufeff{WRITER} \r\n\r\n".encode())
        self.start("--tokens", "tokens")
        self.assert_works(self.knaster("upload", GRAPH, "--as", "g", "--token-file", "mine"))
        self.assert_works(self.knaster("rm", "g", KNASTER_TOKEN_FILE="mine", KNASTER_TOKEN=READER))
        self.assert_works(self.grpcurl(LIST, f"authorization: bearer {READER}"))
        printed = self.knaster("reach", GRAPH, "--from", "app", KNASTER_TOKEN=READER)
        self.assertRegex(printed, r"\A[^\n]*may only read[^\n]*use a resident one[^\n]*\nexit 1")
        self.assertIn("usage: shown only", self.knaster("info", KNASTER_TOKEN=READER))

    def test_a_wrong_file_is_refused_without_repeating_it(self) -> None:
        for text, message in [
            (f"{WRITER}\n".encode(), "line 1, word 1: the token grants nothing"),
            (f"# ci\nci {WRITER} write:a".encode(), "line 2, word 1: a token is 16 to 4096"),
            (f"{WRITER} write:a {READER}".encode(), "line 1, word 3: expected read:"),
            (f"{WRITER} write:a, b".encode(), "commas and no spaces"),
            (f"{WRITER} write:a name:{WRITER}".encode(), "must not be the token"),
            (f"{WRITER} write:a\r\n{WRITER} read:b".encode(), "line 2, word 1: an earlier line"),
            (TOKENS.encode("utf-16"), "UTF-16"),
            (b"#" * (5 << 20), "larger than 4 MiB"),
        ]:
            Path("tokens").write_bytes(text)
            printed = self.refusal("--tokens", "tokens")
            self.assertIn(message, printed)
            self.assertNotIn("5ecre7", printed)
        os.mkfifo("pipe")
        self.assertIn("regular file", self.refusal("--tokens", "pipe"))
        self.assertIn("path is empty", self.refusal("--tokens", ""))

    def test_no_token_is_ever_shown(self) -> None:
        self.start("--tokens", "tokens", *METRICS, GRPC_TRACE="all", GRPC_VERBOSITY="debug")
        shown = [self.knaster("ls", KNASTER_TOKEN=token) for token in (WRITER, OTHER, f"{OTHER} é")]
        shown += [self.knaster("ls", "--workspace", "other", KNASTER_TOKEN=READER)]
        shown += [self.knaster("ls", "--token-file", path) for path in ("tokens", WRITER)]
        shown += [self.knaster("--help", KNASTER_TOKEN=WRITER)]
        for header in (f"Basic {WRITER}", WRITER):
            shown.append(self.grpcurl(LIST, f"authorization: {header}").split("Response trailers")[1])
            self.assertIn("Unauthenticated", shown[-1])
        self.assertNotIn("5ecre7", "".join([*shown, self.get("/metrics")[1], self.stop()]))
        calls = {(call["code"], call["level"], call.get("token_name")) for call in self.events("call")}
        self.assertEqual(
            calls,
            {("OK", "info", "ci"), ("UNAUTHENTICATED", "warning", None), ("PERMISSION_DENIED", "warning", "line 2")},
        )


class DefaultsTest(DaemonTest):
    def test_a_suspended_client_loses_its_hold_on_an_image(self) -> None:
        self.start("--idle-timeout", "1")
        Path("start.egg").write_text("(function Count () i64 :merge new) (set (Count) 0)")
        rule = "(rule ((= n (Count))) ((set (Count) (% (+ n 1) 2))))"
        Path("endless.egg").write_text(f"{rule} (run-schedule (saturate (run)))")
        self.assert_works(self.knaster("run", "start.egg", "--keep", "e"))
        with subprocess.Popen([KNASTER, "--server", self.address, "-q", "run", "endless.egg", "--on", "@e"]) as client:
            self.addCleanup(client.kill)
            self.eventually(lambda: "RunEgglog" in self.knaster("calls"))
            client.send_signal(signal.SIGSTOP)
            self.assert_works(self.knaster("rm", "e"))
            client.kill()

    def test_a_private_daemon_leaves_half_of_the_memory_free(self) -> None:
        limits = []
        for flags in ((), ("--exit-with-stdin",)):
            self.start(*METRICS, *flags)
            limits.append(self.metrics()['knaster_memory_limit_bytes{device="cpu"}'])
        self.assertLessEqual(limits[0], 0.8 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"))
        self.assertLessEqual(limits[1], limits[0] / 0.8 / 2)

    def test_only_a_private_daemon_leaves_the_drivers_cache_on(self) -> None:
        printer = str(ROOT / "tests/server/libcache_setting_printer.so")
        for flags, value in (((), "1"), (("--exit-with-stdin",), "0")):
            self.start(*flags, LD_PRELOAD=printer, CUDA_CACHE_DISABLE="0", ASAN_OPTIONS="verify_asan_link_order=0")
            self.assertIn(f"CUDA_CACHE_DISABLE={value}\n", self.stop())

    def test_the_help_and_the_manual_give_the_same_defaults(self) -> None:
        manual = (ROOT / "docs/daemon.md").read_text()
        defaults = re.findall(r"(?m)^ +(--[a-z-]+) .*\[([\w.:]+)\]\s", run(KNASTERD, "--help"))
        self.assertIn(("--gpu-from", "2MiB"), defaults)
        for flag, default in defaults:
            self.assertRegex(manual, rf"\| `{flag} [^\n]*? \| `?{re.escape(default)}\b")


class LogTest(DaemonTest):
    def test_a_call_is_found_by_its_request_id(self) -> None:
        self.start()
        answers = [self.grpcurl(LIST, *header) for header in ([], ["x-request-id: job-7"], ['x-request-id: a"b'])]
        ids = [re.findall(r"x-request-id: (.*)", answer)[-1] for answer in answers]
        self.assertRegex(" ".join(ids), r"^[0-9a-f]{16} job-7 [0-9a-f]{16}$")
        self.assertRegex(self.stop(), r"(?m)^knasterd: using the CPU with")
        self.assertCountEqual([call["request_id"] for call in self.events("call")], ids)
        call = self.events("call")[0]
        self.assertEqual((call["method"], call["workspace"]), ("ImageService/ListImages", "default"))
        self.assertRegex(call["peer"], "127.0.0.1")
        self.assertRegex(call["time"], r"^\d{4}-\d\d-\d\dT[\d:.]{15}Z$")
        self.assertEqual([len(self.events(kind)) for kind in ("started", "stopping")], [1, 1])

    def test_a_users_text_stays_text(self) -> None:
        self.start()
        name = 'é\u2028😀"}\\'
        self.grpcurl("knaster.v1.ImageService/GetImage", request=json.dumps({"name": name}))
        program = {"sources": {"text": "(panic " + json.dumps("a\nb" + "é" * 5000, ensure_ascii=False) + ")"}}
        self.grpcurl("knaster.v1.SaturationService/RunEgglog", request=json.dumps(program))
        self.assertRegex(self.stop(), r"\A[ -~\n]*\Z")
        first, second = (call["message"] for call in self.events("call"))
        self.assertIn(name[:3], first)
        self.assertRegex(second, r"é\.\.\.$")
        self.assertLess(len(second.encode()), 520)

    def test_levels_and_a_quiet_private_daemon(self) -> None:
        for flags, lines in [("--exit-with-stdin", 0), ("--log-level warning", 1), ("--log-level OFF", 0)]:
            self.start("--tokens", "tokens", *flags.split())
            self.knaster("ls", KNASTER_TOKEN=READER)
            self.knaster("ls")
            self.assertEqual(self.stop().count("\n"), 1 + lines, flags)

    def test_a_log_that_nobody_reads_holds_nothing_up(self) -> None:
        unread, pipe = os.pipe()
        self.addCleanup(os.close, unread)
        self.start(stderr=pipe)
        # Through a description of its own, so that the daemon's still blocks.
        filler = os.open(f"/proc/self/fd/{pipe}", os.O_WRONLY | os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(filler, b"x" * 64)
        os.close(filler)
        os.close(pipe)
        for _ in range(3):
            self.assert_works(self.knaster("ls"))
        self.stop()

    def test_a_profiler_sees_each_call_and_its_phases(self) -> None:
        self.start("--log-level", "off", NVTX_INJECTION64_PATH=str(ROOT / "tests/server/librange_printer.so"))
        request = '{"pairs": {"left": {"values": [1]}, "right": {"values": [2]}}}'
        self.grpcurl("knaster.v1.EGraphService/CompactUnions", "x-request-id: 7", request=request)
        self.assertEqual(
            re.findall(r"range >EGraphService/CompactUnions 7(.*)", self.stop()),
            [">receive", ">run>queue", ">run", ">send", ""],
        )


class MetricsTest(DaemonTest):
    def test_they_follow_the_work_and_never_a_users_words(self) -> None:
        self.start(*METRICS, "--memory-limit", "1GiB", "--max-programs", "1")
        before = self.metrics()
        self.assert_works(self.knaster("upload", GRAPH, "--as", "hush", "--workspace", "hush"))
        self.knaster("rm", "hush")
        for workspace in ("hush", "hush", "default"):
            self.assert_works(self.knaster("compile", str(ROOT / "examples/saxpy.txtpb"), "--workspace", workspace))
        self.eventually(lambda: self.metrics()["knaster_requests_in_progress"] == 0)
        after = self.metrics()
        missing = 'knaster_requests_total{code="NOT_FOUND",method="ImageService/DeleteImage"}'
        self.assertEqual(after.keys() - before.keys(), {missing})
        expected = {
            missing: 1,
            'knaster_requests_total{code="OK",method="GraphService/UploadGraph"}': 1,
            'knaster_request_duration_seconds_count{method="ProgramService/CompileProgram"}': 3,
            'knaster_cache_hits_total{cache="programs"}': 1,
            'knaster_cache_misses_total{cache="programs"}': 2,
            'knaster_cache_evictions_total{cache="programs"}': 1,
            'knaster_memory_limit_bytes{device="cpu"}': 1 << 30,
            "knaster_jobs_limit": 8,
        }
        self.assertEqual({name: after[name] for name in expected}, expected)
        for name in ('knaster_memory_used_bytes{device="cpu"}', "knaster_queue_duration_seconds_count"):
            self.assertGreater(after[name], before[name])
        self.assertNotIn("hush", self.get("/metrics")[1])
        self.assertEqual(self.get("/tokens")[0], 404)

    def test_they_follow_images_to_the_disk_and_back(self) -> None:
        self.start(*METRICS, "--data-dir", "data", "--memory-limit", "150kB")
        Path("bytes").write_bytes(bytes(100_000))
        for flags in (("--as", "first", "--no-durable"), ("--as", "second"), ("--as", "third", "--no-durable")):
            self.assert_works(self.knaster("upload", "bytes", "--format", "raw", *flags))
        self.assert_works(self.knaster("download", "second", "-o", "copy"))
        now = self.metrics()
        expected = {
            'knaster_images{residence="device"}': 1,
            'knaster_images{residence="disk"}': 2,
            "knaster_image_evictions_total": 3,
            "knaster_image_loads_total": 1,
            "knaster_durable_images": 1,
            "knaster_durable_bytes": sum(file.stat().st_size for file in Path("data/images").iterdir()),
            'knaster_evicted_bytes{residence="disk"}': sum(f.stat().st_size for f in Path("data/evicted").iterdir()),
        }
        self.assertEqual({name: now[name] for name in expected}, expected)

    def test_overload_is_counted_and_comes_with_a_hint(self) -> None:
        self.start(*METRICS, "--max-calls", "1")
        command = ["grpcurl", "-plaintext", "-d", "@", self.address, "knaster.v1.ImageService/UploadBuffer"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
            self.eventually(lambda: self.metrics()["knaster_requests_in_progress"] == 1)
            self.assertRegex(self.grpcurl(LIST), r"grpc-retry-pushback-ms: [1-4]\d\d\n")
        self.assertEqual(self.metrics()["knaster_requests_shed_total"], 1)

    def test_the_dashboard_and_the_manual_match_what_is_served(self) -> None:
        self.start(*METRICS)
        served: dict[str, set[str]] = {}
        for sample in self.metrics():
            served.setdefault(sample.split("{")[0], {"instance"}).update(re.findall(r'(\w+)="', sample))
        dashboard = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())
        targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
        self.assertTrue(targets)
        for target in targets:
            expression = target["expr"]
            # Every series is chosen by instance, so the braces find them all.
            names = re.findall(r"(\w+)\{", expression)
            self.assertEqual(names, re.findall(r"\b(?:knaster|process)_\w+", expression))
            self.assertTrue(names, expression)
            labels = re.findall(r'(\w+)(?:=|!=|=~|!~)"', expression) + re.findall(r"\{\{(\w+)", target["legendFormat"])
            labels += [label for group in re.findall(r"by \((.*?)\)", expression) for label in group.split(", ")]
            for name in names:
                self.assertLessEqual(set(labels), served[name], expression)

        manual = (ROOT / "docs/daemon.md").read_text()
        ours = set(re.findall(r"# TYPE ((?:knaster|process)_\w+)", self.get("/metrics")[1]))
        self.assertEqual(set(re.findall(r"`((?:knaster|process)_\w+)`", manual)), ours)
        for flag in set(re.findall(r"--[a-z-]+", run(KNASTERD, "--help"))) - {"--help", "--version"}:
            self.assertIn(f"`{flag}", manual)


if __name__ == "__main__":
    unittest.main()
