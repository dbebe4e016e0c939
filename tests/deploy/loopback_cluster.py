"""Runs the chart's pods as processes, in place of a kubelet and the cluster's DNS.

Commands, variables and nginx.conf are the rendered ones. Only mount paths and the wildcard address are replaced.
"""

import os
import re
import signal
import socket
import socketserver
import struct
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deployment import SECRETS, SERVER_NAME, TOKEN, DeploymentTest, http_get, output, render, run, write_secrets


class NameServer(socketserver.UDPServer):
    """Answers for the names in `hosts`, and says of the rest that they do not exist."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.hosts: dict[str, str] = {}

    def finish_request(self, request: Any, client_address: Any) -> None:  # noqa: ANN401
        query, labels, at = request[0], [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        address = self.hosts.get(".".join(labels))
        header = struct.pack("!5H", 0x8180 if address else 0x8183, 1, bool(address), 0, 0)
        answer = struct.pack("!3HIH", 0xC00C, 1, 1, 30, 4) + socket.inet_aton(address) if address else b""
        self.socket.sendto(query[:2] + header + query[12 : at + 5] + answer, client_address)


@dataclass
class Pod:
    address: str
    process: subprocess.Popen[bytes]


class ClusterTest(DeploymentTest):
    def setUp(self) -> None:
        super().setUp()
        write_secrets(self.folder)
        self.dns = self.enterContext(NameServer())
        threading.Thread(target=self.dns.serve_forever, args=[0.05], daemon=True).start()
        self.addCleanup(self.dns.shutdown)
        self.replicas: dict[int, Pod] = {}
        # Those that the Service leads to.
        self.proxies: list[Pod] = []
        self.secure = True

    def configure(self, replicas: int, *flags: str, **routing: object) -> None:
        values = {"replicas": replicas, "routing": routing, "gpus": 0, "extraArgs": ["--threads=1", *flags]}
        values["proxy"] = {"resolver": f"127.0.0.1:{self.dns.server_address[1]}"}
        self.objects = render(values | (SECRETS if self.secure else {"insecure": True}))

    def install(self, replicas: int, *flags: str, **routing: object) -> None:
        self.configure(replicas, *flags, **({"hashed": replicas} | routing))
        for number in range(replicas):
            self.start_replica(number)
        self.start_proxy()

    def start_pod(self, workload: str, name: str, address: str, *more: str) -> Pod:
        (container,) = self.objects[workload]["spec"]["template"]["spec"]["containers"]
        replacements = {"0.0.0.0": address}
        for mount in container["volumeMounts"]:
            volume = self.folder / (mount["name"] if mount["name"] in SECRETS else f"{name}/{mount['name']}")
            volume.mkdir(parents=True, exist_ok=True)
            replacements[mount["mountPath"]] = str(volume)

        def localize(text: str) -> str:
            return re.sub("|".join(map(re.escape, replacements)), lambda found: replacements[found[0]], text)

        if (self.folder / name / "config").exists():
            config = self.objects["ConfigMap/knaster-proxy"]["data"]["nginx.conf"]
            (self.folder / name / "config/nginx.conf").write_text(localize(config))
        # The one variable without a value is the pod's name.
        variables = {each["name"]: localize(each.get("value", name)) for each in container.get("env", [])}
        command = [*map(localize, container["command"] + container.get("args", [])), *more]
        return Pod(address, self.start(name, command, **variables))

    def host_name(self, number: int) -> str:
        service = self.objects["StatefulSet/knaster"]["spec"]["serviceName"]
        return f"knaster-{number}.{service}.teams.svc.cluster.local"

    def start_replica(self, number: int, address: str | None = None) -> None:
        """On its old volume, and at a new address."""
        pod = self.start_pod("StatefulSet/knaster", f"knaster-{number}", address or next(self.addresses))
        self.replicas[number] = pod
        self.eventually(lambda: run("knaster", "--server", f"{pod.address}:7471", "health").returncode == 0, "health")
        self.dns.hosts[self.host_name(number)] = pod.address

    def kill_replica(self, number: int) -> None:
        self.replicas[number].process.kill()
        self.replicas[number].process.wait()

    def start_proxy(self) -> Pod:
        address = next(self.addresses)
        # Started by root, the workers would become a user who cannot read the test's files.
        user = ["-g", "user root root;"] if os.geteuid() == 0 else []
        pod = self.start_pod("Deployment/knaster-proxy", f"proxy-{address}", address, *user)
        self.eventually(lambda: http_get(address, 7471, "/ready"), "the proxy")
        self.proxies.append(pod)
        return pod

    def stop_proxy(self, pod: Pod) -> None:
        """With the signal that nginx's image asks for."""
        pod.process.send_signal(signal.SIGQUIT)
        self.assertEqual(pod.process.wait(90), 0)

    def where(self, workspace: str | None) -> tuple[int, int]:
        """Its replica now, and its next."""
        answer = http_get(
            self.proxies[-1].address, 7471, "/where", {"knaster-workspace": workspace} if workspace else {}
        )
        now, following = re.findall(r"^workspace=\S+ now=(\d+) next=(\d+)$", answer)[0]
        return int(now), int(following)

    def workspace_on(self, now: int, following: int | None = None, prefix: str = "team") -> str:
        wanted = (now, now if following is None else following)
        return next(name for name in (f"{prefix}-{n}" for n in range(1000)) if self.where(name) == wanted)

    def credentials(self) -> dict[str, str]:
        tls = {"KNASTER_TLS_CA": str(self.folder / "tls/ca.crt"), "KNASTER_TLS_SERVER_NAME": SERVER_NAME}
        return tls | {"KNASTER_TOKEN": TOKEN} if self.secure else {}

    def knaster(
        self, workspace: str | None, *arguments: object, server: str = "", text: str = "", **variables: str
    ) -> subprocess.CompletedProcess[str]:
        command = ["knaster", "--quiet", "--server", server or f"{self.proxies[-1].address}:7470"]
        command += ["--workspace", workspace] if workspace else []
        return run(*command, *arguments, text=text, seconds=600, **(self.credentials() | variables))

    def grpcurl(self, workspace: str, method: str = "UploadBuffer") -> list[str]:
        """The command for a call through the proxy, whose messages come from standard input."""
        tls = ["-cacert", str(self.folder / "tls/ca.crt"), "-authority", SERVER_NAME]
        headers = ["-H", f"knaster-workspace: {workspace}", "-H", f"authorization: Bearer {TOKEN}"]
        call = [f"{self.proxies[-1].address}:7470", f"knaster.v1.ImageService/{method}"]
        return ["grpcurl", *tls, *headers, "-max-msg-sz", str(2**25), "-d", "@", *call]

    def assert_unavailable(self, workspace: str, message: str) -> None:
        self.assert_fails(run(*self.grpcurl(workspace), text="{}"), f"Unavailable.*{message}")

    def stored_on(self, workspace: str) -> dict[int, set[str]]:
        """The workspace's images on each replica that has any, asked without the proxy."""
        servers = {number: f"{pod.address}:{7500 + number}" for number, pod in self.replicas.items()}
        found = {number: images(self.knaster(workspace, "ls", server=server)) for number, server in servers.items()}
        return {number: names for number, names in found.items() if names}

    def wait_for(self, *workspaces: str | None) -> None:
        """Until every proxy has resolved their replicas."""
        routes = [(workspace, f"{proxy.address}:7470") for workspace in workspaces for proxy in self.proxies]
        self.eventually(lambda: all(self.knaster(w, "ls", server=at).returncode == 0 for w, at in routes), f"{routes}")

    def upload(self, workspace: str | None, name: str, file: Path | str = "-") -> None:
        output(self.knaster(workspace, "upload", file, "--format", "raw", "--as", name, text=name))


def images(listing: subprocess.CompletedProcess[str]) -> set[str]:
    return {line.split()[0] for line in output(listing).splitlines()}
