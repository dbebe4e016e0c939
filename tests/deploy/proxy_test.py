"""Real daemons behind real nginx, as the chart configures both."""

import filecmp
import json
import random
import signal
import socket
import ssl
import subprocess
import time
from collections import Counter

from deployment import ROOT, SERVER_NAME, TOKEN, http_get, main, output, run, write_secrets
from load import Load
from loopback_cluster import ClusterTest, images


class StreamTest(ClusterTest):
    def round_trip(self, mebibytes: int) -> None:
        sent, received, block = self.folder / "sent", self.folder / "received", random.randbytes(2**20 - 4)
        with sent.open("wb") as file:
            file.writelines(number.to_bytes(4, "little") + block for number in range(mebibytes))
        self.upload(None, "large", sent)
        output(self.knaster(None, "download", "large", "-o", received))
        self.assertTrue(filecmp.cmp(sent, received, shallow=False))

    def begin_upload(self, workspace: str) -> subprocess.Popen[str]:
        """A stream that has sent its first part, and that the daemon has admitted."""
        pipe = subprocess.PIPE
        call = subprocess.Popen(self.grpcurl_upload(workspace), stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        self.enterContext(call)
        self.addCleanup(call.kill)
        print(json.dumps({"name": "slow", "data": "AAAA", "framing": {"more": True}}), file=call.stdin, flush=True)
        address = self.replicas[self.where(workspace)[0]].address
        self.eventually(lambda: "\nknaster_requests_in_progress 1\n" in http_get(address, 7472, "/metrics"), "the call")
        return call

    def end_upload(self, call: subprocess.Popen[str]) -> None:
        reply, errors = call.communicate(json.dumps({"data": "AAAA"}), timeout=60)
        self.assertEqual(errors, "")
        self.assertEqual(json.loads(reply)["image"]["buffer"]["lengthBytes"], "6")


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
        # Volumes hold images by this function, so it can never change.
        self.assertEqual("".join(str(following) for _, following in places[:32]), "GOLDEN")

    def test_placements_match_whole_names_in_their_own_case(self) -> None:
        self.configure(3, hashed=1, placements={"a.b": 1, "default": 2, "7": 2}, moves={"a.b": 2, "c": 1})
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
        load = Load(self, everyone)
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
        load.check(dict(zip(everyone, range(3))), untouched=[first, last])

    def test_a_call_in_progress_ends_with_its_replica(self) -> None:
        self.install(1)
        self.wait_for(None)
        call = self.begin_upload("default")
        self.kill_replica(0)
        self.assertRegex(call.communicate("{}", timeout=60)[1], "Code: Unavailable")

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
        return run(*command, text=TOKEN, **(self.credentials() | {"KNASTER_TOKEN": ""}))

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
        load = Load(self, leaving + served)
        load.wait(leaving + served)

        self.configure(4, hashed=3, next=4, placements={pinned: 1})
        self.start_replica(3)
        self.start_proxy()
        self.assert_fails(self.rebalance("--move"), "the proxies disagree")
        # A workspace that nobody planned for, made through the old proxy at the last moment.
        upload = ("upload", "-", "--format", "raw", "--as", "volatile")
        output(self.knaster(late, *upload, text="1234", server=f"{self.proxies[0].address}:7470"))
        load.retire_oldest_proxy()
        load.wait(served, refused=tuple(leaving))
        self.assert_unavailable(leaving[1], "moving from replica 2 to replica 3")

        self.assertIn(f"workspace={late} stored=0 now=0 next=3\n", output(self.rebalance()))
        self.assertIn(f"workspace={late} stored=3 now=0 next=3\n", output(self.rebalance("--move")))
        output(self.rebalance("--move-back"))
        self.assertEqual(self.stored_on(late), {0: {"volatile"}})
        output(self.rebalance("--move"))
        load.wait(served, refused=tuple(leaving))

        self.configure(4, hashed=4, placements={pinned: 1})
        self.start_proxy()
        load.wait(served + leaving)
        load.retire_oldest_proxy()
        self.assertEqual(images(self.knaster(late, "ls")), {"volatile"})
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
