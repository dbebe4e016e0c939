"""Clients that write and read through the proxies, and note each way in which a workspace could let them down."""

import random
import threading

from loopback_cluster import ClusterTest, images

MOST_ROUNDS = 5000


class Client(threading.Thread):
    def __init__(self, cluster: ClusterTest, workspace: str) -> None:
        super().__init__(daemon=True)
        self.cluster, self.workspace = cluster, workspace
        self.ending = threading.Event()
        # Held for a round, so that a proxy can leave the Service between two.
        self.busy = threading.Lock()
        self.acknowledged: set[str] = set()
        self.missed: set[str] = set()
        self.errors: list[str] = []
        self.good_rounds = 0

    def run(self) -> None:
        for number in range(MOST_ROUNDS):
            with self.busy:
                self.write_and_list(f"image-{number}")
            if self.ending.wait(0.02):
                return

    def write_and_list(self, name: str) -> None:
        def server() -> str:
            return f"{random.choice(self.cluster.proxies).address}:7470"

        upload = ("upload", "-", "--format", "raw", "--as", name)
        written = self.cluster.knaster(self.workspace, *upload, server=server(), text=name)
        if written.returncode == 0:
            self.acknowledged.add(name)
        listed = self.cluster.knaster(self.workspace, "ls", server=server())
        if listed.returncode == 0:
            self.missed |= self.acknowledged - images(listed)
        errors = [done.stderr for done in (written, listed) if done.returncode != 0]
        self.errors += errors
        self.good_rounds += not errors


class Load:
    def __init__(self, cluster: ClusterTest, workspaces: list[str], rounds: int) -> None:
        self.cluster, self.rounds = cluster, rounds
        self.clients = {workspace: Client(cluster, workspace) for workspace in workspaces}
        cluster.addCleanup(self.stop)
        for client in self.clients.values():
            client.start()

    def stop(self) -> None:
        for client in self.clients.values():
            client.ending.set()
        for client in self.clients.values():
            client.join()

    def wait(self, served: list[str], refused: tuple[str, ...] = ()) -> None:
        """Until the first have had `rounds` more good rounds each, and the others as many errors."""

        def counts() -> list[int]:
            return [self.clients[w].good_rounds for w in served] + [len(self.clients[w].errors) for w in refused]

        before = counts()
        self.cluster.eventually(
            lambda: all(now >= then + self.rounds for now, then in zip(counts(), before, strict=True)),
            f"{served} and not {refused}",
        )

    def retire_oldest_proxy(self) -> None:
        for client in self.clients.values():
            client.busy.acquire()
        proxy = self.cluster.proxies.pop(0)
        for client in self.clients.values():
            client.busy.release()
        self.cluster.stop_proxy(proxy)

    def check(self, homes: dict[str, int], untouched: list[str]) -> None:
        """Each workspace is whole, is at its home and nowhere else, and never looked otherwise."""
        self.stop()
        test = self.cluster
        for workspace, client in self.clients.items():
            stored = test.stored_on(workspace)
            test.assertEqual(list(stored), [homes[workspace]], workspace)
            test.assertEqual(client.acknowledged - stored[homes[workspace]], set(), workspace)
            test.assertEqual(client.missed, set(), workspace)
        for workspace in untouched:
            test.assertEqual(self.clients[workspace].errors, [], workspace)
        writes = sum(len(client.acknowledged) for client in self.clients.values())
        errors = sum(len(client.errors) for client in self.clients.values())
        print(f"{writes} writes acknowledged and kept, {errors} calls refused", end=" ... ", flush=True)
