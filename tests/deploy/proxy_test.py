"""Real daemons behind real nginx, as the chart configures both."""

import filecmp
import json
import random
import re
import signal
import socket
import ssl
import subprocess
import time
from collections import Counter

from deployment import ROOT, SERVER_NAME, TOKEN, http_get, main, output, run, write_secrets
from load import Load
from loopback_cluster import ClusterTest, images


def murmur2(data: bytes) -> int:
    def mix(word: int) -> int:
        return word * 0x5BD1E995 % 2**32

    state, whole = len(data), len(data) // 4 * 4
    for at in range(0, whole, 4):
        word = mix(int.from_bytes(data[at : at + 4], "little"))
        state = mix(state) ^ mix(word ^ word >> 24)
    if data[whole:]:
        state = mix(state ^ int.from_bytes(data[whole:], "little"))
    state = mix(state ^ state >> 13)
    return state ^ state >> 15


def home(workspace: str, replicas: int) -> int:
    """Volumes hold images by this function, so neither the chart nor a new nginx may change it."""
    shares = {number: 10000 // (number + 1) * 0xFFFFFFFF // 10000 for number in range(1, replicas)}
    return max((n for n, share in shares.items() if murmur2(f"{workspace}/{n}".encode()) < share), default=0)


class StreamTest(ClusterTest):
    def round_trip(self, mebibytes: int) -> None:
        sent, received, block = self.folder / "sent", self.folder / "received", random.randbytes(2**20 - 4)
        with sent.open("wb") as file:
            file.writelines(number.to_bytes(4, "little") + block for number in range(mebibytes))
        self.upload(None, "large", sent)
        output(self.knaster(None, "download", "large", "-o", received))
        self.assertTrue(filecmp.cmp(sent, received, shallow=False))

    def begin_call(self, workspace: str, method: str) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        call = subprocess.Popen(self.grpcurl(workspace, method), stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        self.enterContext(call)
        self.addCleanup(call.kill)
        return call

    def begin_upload(self, workspace: str) -> subprocess.Popen[str]:
        """A stream that has sent its first part, and that the daemon has admitted."""
        call = self.begin_call(workspace, "UploadBuffer")
        print(json.dumps({"name": "slow", "data": "AAAA", "framing": {"more": True}}), file=call.stdin, flush=True)
        address = self.replicas[self.where(workspace)[0]].address
        self.eventually(lambda: "\nknaster_requests_in_progress 1\n" in http_get(address, 7472, "/metrics"), "the call")
        return call

    def end_upload(self, call: subprocess.Popen[str]) -> None:
        reply, errors = call.communicate(json.dumps({"data": "AAAA"}), timeout=60)
        self.assertEqual(errors, "")
        self.assertEqual(json.loads(reply)["image"]["buffer"]["length_bytes"], "6")


class RoutingTest(StreamTest):
    def test_a_new_replica_takes_an_equal_share_and_nothing_else_moves(self) -> None:
        names = [f"team-{number}" for number in range(600)]
        self.configure(5, hashed=4, next=5)
        self.start_proxy()
        places = [self.where(name) for name in names]
        self.assertEqual({following for now, following in places if now != following}, {4})
        shares = Counter(following for _, following in places)
        self.assertEqual(sorted(shares), [0, 1, 2, 3, 4])
        self.assertLess(max(shares.values()) - min(shares.values()), 50, shares)
        self.assertEqual(places, [(home(name, 4), home(name, 5)) for name in names])

    def test_placements_match_whole_names_in_their_own_case(self) -> None:
        self.configure(3, hashed=1, placements={"a.b": 1, "default": 2, "7": 2}, moves={"a.b": 2, "c": 1, "7": 2})
        self.start_proxy()
        expected = {"a.b": (1, 2), "c": (0, 1), "7": (2, 2), "default": (2, 2), None: (2, 2)}
        expected |= dict.fromkeys(["A.b", "axb", "a.bc", "ca.b", "Default"], (0, 0))
        self.assertEqual({name: self.where(name) for name in expected}, expected)

    def test_no_header_means_default_and_works_without_secrets(self) -> None:
        self.secure = False
        self.install(3, placements={"default": 1})
        self.wait_for(None)
        self.upload(None, "unnamed")
        self.upload("default", "named")
        self.assertEqual(self.stored_on("default"), {1: {"unnamed", "named"}})

    def test_streams_tokens_and_certificates_pass(self) -> None:
        self.install(1)
        self.wait_for(None)
        self.round_trip(48)
        upload = ("upload", self.folder / "sent", "--format", "raw", "--as", "refused")
        self.assert_fails(self.knaster(None, *upload, KNASTER_TOKEN=TOKEN[::-1]), "token")
        self.assert_fails(self.knaster("not,a,name", "ls"), "workspace")

        write_secrets(self.folder)
        context = ssl.create_default_context(cafile=self.folder / "tls/ca.crt")
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        connection = socket.create_connection((self.proxies[0].address, 7470))
        with context.wrap_socket(connection, server_hostname=SERVER_NAME) as tls:
            served = tls.getpeercert(binary_form=True)
        self.assertEqual(served, ssl.PEM_cert_to_DER_cert((self.folder / "tls/tls.crt").read_text()))

    def test_a_daemon_with_a_certificate_for_another_name_gets_no_call(self) -> None:
        self.install(1)
        self.wait_for(None)
        config = self.objects["ConfigMap/knaster-proxy"]["data"]
        config["nginx.conf"] = config["nginx.conf"].replace(SERVER_NAME + ";", "another.name;")
        log = self.folder / f"proxy-{self.start_proxy().address}.log"
        self.assert_unavailable("default", "replica 0")
        self.assertIn("certificate does not match", log.read_text())

    def test_calls_are_listed_and_cancelled_on_the_replica_of_a_workspace(self) -> None:
        def uploads(listing: subprocess.CompletedProcess[str]) -> list[str]:
            return [line.split()[0] for line in output(listing).splitlines() if "UploadBuffer" in line]

        self.install(2)
        ours, theirs = self.workspace_on(0), self.workspace_on(1)
        self.wait_for(ours, theirs)
        cancelled, spared = self.begin_upload(ours), self.begin_upload(theirs)
        self.eventually(lambda: all(uploads(self.knaster(w, "calls")) for w in (ours, theirs)), "the calls")
        (listed,) = uploads(self.knaster(ours, "calls"))
        # As an operator asks in the daemon's own pod.
        server, token = f"{self.replicas[0].address}:7500", "--token-file=/dev/stdin"
        self.assertEqual(
            uploads(self.knaster(None, token, "calls", server=server, text=TOKEN, KNASTER_TOKEN="")), [listed]
        )
        # An id that reaches the wrong replica must not stop a call there.
        self.assert_fails(self.knaster(theirs, "cancel", listed), listed)
        output(self.knaster(ours, "cancel", listed))
        self.assertRegex(cancelled.communicate("{}", timeout=60)[1], r"Code: Canceled\s.*by an operator")
        self.end_upload(spared)

    def test_the_daemons_longest_call_time_ends_a_call_behind_the_proxy(self) -> None:
        self.install(1, "--max-call-seconds=2", "--idle-timeout=600")
        self.wait_for(None)
        call = self.begin_call("default", "UploadBuffer")
        print(json.dumps({"name": "slow", "framing": {"more": True}}), file=call.stdin, flush=True)
        ended = r'knaster_requests_total\{(?=.*UploadBuffer)(?=.*"DEADLINE_EXCEEDED").*\} 1\n'
        self.eventually(lambda: re.search(ended, http_get(self.replicas[0].address, 7472, "/metrics")), "its end")
        self.assertRegex(call.communicate("{}", timeout=60)[1], "Code: DeadlineExceeded")

    def test_a_proxy_that_is_replaced_lets_its_calls_end(self) -> None:
        self.install(1)
        self.wait_for(None)
        call, proxy = self.begin_upload("default"), self.proxies[0]
        proxy.process.send_signal(signal.SIGQUIT)
        self.eventually(lambda: not http_get(proxy.address, 7471, "/ready"), "the proxy to drain")
        self.end_upload(call)
        self.assertEqual(proxy.process.wait(90), 0)


class FaultTest(StreamTest):
    def test_a_killed_replica_takes_only_its_own_workspaces_with_it(self) -> None:
        self.install(3)
        first, victim, last = everyone = [self.workspace_on(number) for number in range(3)]
        self.wait_for(*everyone)
        load = Load(self, everyone, rounds=8)
        load.wait(everyone)

        self.kill_replica(1)
        load.wait([first, last], refused=(victim,))
        self.assert_unavailable(victim, "replica 1")

        # The pod is deleted, its name goes, and a proxy starts meanwhile.
        del self.dns.hosts[self.host_name(1)]
        self.start_proxy()
        self.assert_unavailable(victim, "replica 1")
        load.wait([first, last], refused=(victim,))

        self.start_replica(1)
        self.wait_for(victim)
        load.wait(everyone)
        load.check({first: 0, victim: 1, last: 2}, untouched=[first, last])

    def test_a_call_in_progress_ends_with_its_replica(self) -> None:
        self.install(1)
        self.wait_for(None)
        call = self.begin_upload("default")
        self.kill_replica(0)
        self.assertRegex(call.communicate("{}", timeout=60)[1], "Code: Unavailable")

    def test_a_reply_that_is_cut_short_is_an_error(self) -> None:
        self.install(1)
        self.wait_for(None)
        self.round_trip(64)
        call = self.begin_call("default", "DownloadBuffer")
        assert call.stdin and call.stdout and call.stderr
        with call.stdin:
            call.stdin.write('{"name": "large"}')
        call.stdout.read(1)
        self.kill_replica(0)
        self.assertLess(len(call.stdout.read()), 2**26)
        self.assertRegex(call.stderr.read(), "Code: Internal")

    def test_a_replica_at_its_neighbours_old_address_takes_none_of_its_calls(self) -> None:
        self.install(2)
        gone, moved = self.workspace_on(0), self.workspace_on(1)
        self.wait_for(gone, moved)
        self.kill_replica(0)
        self.kill_replica(1)
        self.start_replica(1, self.replicas[0].address)
        self.wait_for(moved)
        self.assert_unavailable(gone, "replica 0")


class GrowthTest(ClusterTest):
    def rebalance(self, *flags: str) -> subprocess.CompletedProcess[str]:
        proxies = ",".join(proxy.address for proxy in self.proxies)
        replicas = [self.replicas[number].address for number in sorted(self.replicas)]
        command = (ROOT / "deploy/knaster-rebalance", "--token-stdin", *flags, proxies, *replicas)
        return run(*command, text=TOKEN, seconds=120, **(self.credentials() | {"KNASTER_TOKEN": ""}))

    def test_a_fourth_replica_joins_under_load(self) -> None:
        self.install(3)
        self.configure(4, hashed=3, next=4)
        planner = self.start_proxy()
        leaving = [self.workspace_on(0, 3), self.workspace_on(2, 3)]
        staying, pinned, late = self.workspace_on(1), self.workspace_on(1, 3), self.workspace_on(0, 3, "late")
        self.proxies.remove(planner)
        self.stop_proxy(planner)
        served = [staying, pinned]
        self.wait_for(*leaving, *served)
        load = Load(self, leaving + served, rounds=2)
        load.wait(leaving + served)

        self.configure(4, hashed=3, next=4, placements={pinned: 1})
        self.start_replica(3)
        self.start_proxy()
        self.assert_fails(self.rebalance("--move"), "the proxies disagree")
        # A workspace that nobody planned for, made through the old proxy at the last moment.
        upload = ("upload", "-", "--format", "raw", "--as", "unplanned")
        output(self.knaster(late, *upload, text="1234", server=f"{self.proxies[0].address}:7470"))
        load.retire_oldest_proxy()
        load.wait(served, refused=tuple(leaving))
        self.assert_unavailable(leaving[1], "moving from replica 2 to replica 3")

        self.assertIn(f"workspace={late} stored=0 now=0 next=3\n", output(self.rebalance()))
        self.assertIn(f"workspace={late} stored=3 now=0 next=3\n", output(self.rebalance("--move")))
        output(self.rebalance("--move-back"))
        self.assertEqual(self.stored_on(late), {0: {"unplanned"}})
        output(self.rebalance("--move"))
        load.wait(served, refused=tuple(leaving))

        self.configure(4, hashed=4, placements={pinned: 1})
        self.start_proxy()
        load.wait(served + leaving)
        load.retire_oldest_proxy()
        self.assertEqual(images(self.knaster(late, "ls")), {"unplanned"})
        self.assertEqual(load.clients[pinned].errors, [])

        # The pinned workspace follows at a time of its own.
        self.configure(4, hashed=4, placements={pinned: 1}, moves={pinned: 3})
        self.start_proxy()
        load.retire_oldest_proxy()
        output(self.rebalance("--move"))
        self.configure(4, hashed=4)
        self.start_proxy()
        load.retire_oldest_proxy()
        load.wait(served + leaving)

        # What moved is as durable as it was.
        self.kill_replica(3)
        self.start_replica(3)
        load.wait(served + leaving)
        load.check(dict.fromkeys([*leaving, pinned], 3) | {staying: 1}, untouched=[staying])

    def test_the_last_replica_leaves(self) -> None:
        self.install(2, next=1)
        workspace = self.workspace_on(1, 0)
        upload = ("upload", "-", "--format", "raw", "--as", "moved")
        output(self.knaster(workspace, *upload, text="1234", server=f"{self.replicas[1].address}:7501"))
        output(self.rebalance("--move"))
        self.kill_replica(1)
        self.stop_proxy(self.proxies.pop())
        self.configure(1)
        self.start_proxy()
        self.wait_for(workspace)
        self.assertEqual(output(self.knaster(workspace, "download", "moved", "-o", "-")), "1234")

    def test_rebalancing_reports_a_workspace_that_no_route_leads_to(self) -> None:
        self.install(2, hashed=1)
        upload = ("upload", "-", "--format", "raw", "--as", "lost")
        output(self.knaster("stray", *upload, text="1234", server=f"{self.replicas[1].address}:7501"))
        self.assert_fails(self.rebalance("--move"), "stored where no route leads: stray")
        self.assertEqual(self.stored_on("stray"), {1: {"lost"}})


class LongStreamTest(StreamTest):
    def test_a_stream_outlasts_the_minute_that_nginx_allows_by_default(self) -> None:
        self.install(1, "--idle-timeout=600")
        self.wait_for(None)
        call = self.begin_upload("default")
        time.sleep(80)
        self.end_upload(call)

    def test_an_image_above_2_gib_goes_up_and_comes_back(self) -> None:
        self.install(1)
        self.wait_for(None)
        self.round_trip(2100)


if __name__ == "__main__":
    main([RoutingTest, FaultTest, GrowthTest], long=[LongStreamTest])
