"""Installs the chart in a real kube-apiserver. There is no controller or kubelet, so no pod starts."""

import json
import subprocess
import unittest
from typing import Any

import yaml
from deployment import CHART, SECRETS, TOKEN, DeploymentTest, main, output, run

EVERYTHING = SECRETS | {
    "image": {"repository": "registry.example/knaster", "tag": "7", "pullPolicy": "Always"},
    "imagePullSecrets": [{"name": "registry"}],
    "replicas": 4,
    "routing": {"hashed": 3, "next": 4, "placements": {"a.b": 1}, "moves": {"c": 2}},
    "gpus": 2,
    "storage": {"size": "1Ti", "className": "fast"},
    "drainSeconds": 40,
    "stopSeconds": 900,
    "extraArgs": ["--quota", "20GiB"],
    "extraEnv": [
        {"name": "LD_LIBRARY_PATH", "value": "/opt/driver"},
        {"name": "NODE", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "spec.nodeName"}}},
        {"name": "CUDA_VISIBLE_DEVICES", "value": "0"},
    ],
    "podAnnotations": {"example/tier": "1"},
    "nodeSelector": {"pool": "gpu"},
    "service": {"type": "LoadBalancer", "port": 443, "annotations": {"example/internal": "true"}},
    "proxy": {"replicas": 3, "nodeSelector": {"pool": "edge"}, "tolerations": [{"operator": "Exists"}]},
}
LEAST = {"insecure": True, "gpus": 0, "metrics": {"enabled": False}, "disruptionBudget": {"enabled": False}}


class ApiServer(DeploymentTest):
    """A fixture of its own, so that all cases share one server."""

    def setUp(self) -> None:
        super().setUp()
        host, key, tokens = next(self.addresses), self.folder / "accounts.key", self.folder / "tokens.csv"
        output(run("openssl", "genrsa", "-out", key, 2048))
        tokens.write_text(f"{TOKEN},operator,1,system:masters\n")
        clients, peers = f"http://{host}:2379", f"http://{host}:2380"
        etcd = f"""etcd --data-dir={self.folder}/etcd --listen-client-urls={clients} --advertise-client-urls={clients}
            --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"""
        self.start("etcd", etcd.split())
        server = f"""kube-apiserver --etcd-servers={clients} --bind-address={host} --advertise-address={host}
            --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16 --cert-dir={self.folder}
            --token-auth-file={tokens} --service-account-issuer=test --service-account-key-file={key}
            --service-account-signing-key-file={key} --disable-admission-plugins=ServiceAccount"""
        self.start("kube-apiserver", server.split())
        cluster = {"server": f"https://{host}:6443", "certificate-authority": f"{self.folder}/apiserver.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / "kubeconfig").write_text(json.dumps(config))
        self.eventually(lambda: self.call("kubectl", "get", "--raw=/readyz").returncode == 0, "the API server", 180)

    def call(self, *command: object, given: object = None) -> subprocess.CompletedProcess[str]:
        return run(*command, text=json.dumps(given), HOME=str(self.folder), KUBECONFIG=f"{self.folder}/kubeconfig")


class ChartTest(DeploymentTest):
    server: ApiServer

    @classmethod
    def setUpClass(cls) -> None:
        cls.server = ApiServer()
        cls.addClassCleanup(cls.server.doCleanups)
        cls.server.setUp()

    def setUp(self) -> None:
        self.namespace = self.id().rpartition(".")[2].replace("_", "-")[:63].rstrip("-")
        metadata = {"name": self.namespace, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        output(self.kubectl("create", "-f-", given={"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))

    def kubectl(self, *arguments: str, given: object = None) -> subprocess.CompletedProcess[str]:
        return self.server.call("kubectl", "--namespace", self.namespace, *arguments, given=given)

    def helm(self, values: dict[str, Any], *flags: str, name: str = "knaster") -> subprocess.CompletedProcess[str]:
        command = ("helm", "upgrade", "--install", name, CHART, "--namespace", self.namespace, "--values=-", *flags)
        return self.server.call(*command, given=values)

    def upgrade(self, settings: str) -> subprocess.CompletedProcess[str]:
        return self.helm({}, "--reuse-values", "--set", settings)

    def stored(self) -> dict[str, Any]:
        """The objects as the server has them, by KIND/NAME."""
        items = json.loads(output(self.kubectl("get", "sts,deploy,svc,pdb,cm", "--output=json")))["items"]
        return {f"{each['kind']}/{each['metadata']['name']}": each for each in items}

    def create_pod(self, workload: dict[str, Any]) -> subprocess.CompletedProcess[str]:
        """As its controller would. Only a pod has to pass the namespace's security standard."""
        pod = {"apiVersion": "v1", "kind": "Pod"} | workload["spec"]["template"]
        pod["metadata"]["name"] = workload["metadata"]["name"]
        for claim in workload["spec"].get("volumeClaimTemplates", []):
            output(self.kubectl("create", "--dry-run=server", "-f-", given=claim))
            name = claim["metadata"]["name"]
            pod["spec"]["volumes"].append({"name": name, "persistentVolumeClaim": {"claimName": name}})
        return self.kubectl("create", "--dry-run=server", "-f-", given=pod)

    def install(self, values: dict[str, Any]) -> dict[str, Any]:
        output(run("helm", "lint", "--strict", CHART, "--values=-", text=json.dumps(values)))
        output(self.helm(values))
        objects = self.stored()
        output(self.create_pod(objects["StatefulSet/knaster"]))
        output(self.create_pod(objects["Deployment/knaster-proxy"]))
        return objects

    def test_every_setting(self) -> None:
        objects = self.install(EVERYTHING)
        daemons = objects["StatefulSet/knaster"]["spec"]
        pod = daemons["template"]["spec"]
        (container,) = pod["containers"]
        self.assertEqual(container["image"], "registry.example/knaster:7")
        self.assertEqual(container["resources"]["limits"], {"nvidia.com/gpu": "2", "memory": "16Gi"})
        self.assertIn("--backend=cuda", container["args"])
        self.assertNotIn("--insecure", container["args"])
        self.assertEqual(pod["terminationGracePeriodSeconds"], 940)
        own, extra = container["env"][:-3], container["env"][-3:]
        self.assertEqual([each["name"] for each in own], ["POD_NAME", "KNASTER_TLS_CA", "KNASTER_TLS_SERVER_NAME"])
        self.assertEqual(extra, EVERYTHING["extraEnv"])
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            self.assertIn(f"--health-listen=0.0.0.0:{container[probe]['grpc']['port']}", container["args"])
        secrets = {volume["secret"]["secretName"] for volume in pod["volumes"] if "secret" in volume}
        self.assertEqual(secrets, {"certificate", "tokens"})
        claim = daemons["volumeClaimTemplates"][0]["spec"]
        self.assertEqual((claim["storageClassName"], claim["resources"]["requests"]["storage"]), ("fast", "1Ti"))
        self.assertEqual(daemons["persistentVolumeClaimRetentionPolicy"]["whenScaled"], "Retain")

        workloads = {name: objects[name] for name in ("StatefulSet/knaster", "Deployment/knaster-proxy")}
        daemon, proxy = ([name] for name in workloads)

        def selected(name: str) -> list[str]:
            selector = objects[name]["spec"]["selector"]
            wanted = selector.get("matchLabels", selector).items()
            return [n for n, w in workloads.items() if wanted <= w["spec"]["template"]["metadata"]["labels"].items()]

        expected = dict.fromkeys([f"Service/{daemons['serviceName']}", "PodDisruptionBudget/knaster"], daemon)
        expected |= dict.fromkeys(["Service/knaster", "Service/knaster-proxies"], proxy)
        expected["PodDisruptionBudget/knaster-proxy"] = proxy
        self.assertEqual({name: selected(name) for name in expected}, expected)

    def test_by_default_a_daemon_finds_the_driver_and_has_time_to_stop(self) -> None:
        # The second is what an upgrade that reuses the values of an older chart has.
        for values in (SECRETS, SECRETS | {"stopSeconds": None, "extraEnv": None}):
            pod = self.install(values)["StatefulSet/knaster"]["spec"]["template"]["spec"]
            (container,) = pod["containers"]
            self.assertIn({"name": "LD_LIBRARY_PATH", "value": "/usr/local/nvidia/lib64"}, container["env"])
            self.assertEqual(pod["terminationGracePeriodSeconds"], 305)
            self.assertIn({"name": "tmp", "mountPath": "/tmp"}, container["volumeMounts"])
            self.assertIn({"name": "tmp", "emptyDir": {}}, pod["volumes"])

    def test_no_gpu_and_no_secrets(self) -> None:
        objects = self.install(LEAST)
        (container,) = objects["StatefulSet/knaster"]["spec"]["template"]["spec"]["containers"]
        self.assertEqual(container["resources"]["limits"], {"memory": "16Gi"})
        self.assertLessEqual({"--backend=cpu", "--insecure"}, set(container["args"]))
        self.assertNotRegex(json.dumps(objects), "PodDisruptionBudget|metrics|secretName")

        # The standard is really in force.
        proxy = objects["Deployment/knaster-proxy"]
        del proxy["spec"]["template"]["spec"]["securityContext"]
        self.assert_fails(self.create_pod(proxy), "violates PodSecurity")

    def test_adding_a_replica_restarts_no_daemon(self) -> None:
        def templates() -> list[Any]:
            objects = self.stored()
            return [objects[name]["spec"]["template"] for name in ("StatefulSet/knaster", "Deployment/knaster-proxy")]

        output(self.helm(SECRETS | {"replicas": 3, "routing": {"hashed": 3}}))
        daemon, proxy = templates()
        self.assert_fails(self.upgrade("replicas=4,routing.hashed=4"), "first set routing.next to 4")
        notes = output(self.upgrade("replicas=4,routing.next=4"))
        self.assertRegex(notes, r"knaster-rebalance --move --token-stdin \\\s+knaster-proxies .*-3.knaster-replicas <")
        self.assertNotIn("knaster-rebalance", output(self.upgrade("routing.hashed=4,routing.next=0")))
        new_daemon, new_proxy = templates()
        self.assertEqual(new_daemon, daemon)
        self.assertNotEqual(new_proxy, proxy)
        self.assertEqual(self.stored()["StatefulSet/knaster"]["spec"]["replicas"], 4)

    def test_moving_one_workspace_and_removing_a_replica(self) -> None:
        output(self.helm(SECRETS | {"replicas": 4, "routing": {"hashed": 4}}))
        self.assertIn("knaster-rebalance", output(self.upgrade("routing.moves.team=2")))
        self.assertNotIn("knaster-rebalance", output(self.upgrade("routing.placements.team=2")))

        self.assert_fails(self.upgrade("replicas=3,routing.hashed=3"), "first set routing.next to 3")
        output(self.upgrade("routing.next=3"))
        output(self.upgrade("replicas=3,routing.hashed=3,routing.next=0"))
        self.assertEqual(self.stored()["StatefulSet/knaster"]["spec"]["replicas"], 3)

    def test_values_that_the_chart_refuses(self) -> None:
        refusals: list[tuple[dict[str, Any], str]] = [
            ({"tls": {"secretName": ""}}, "insecure=true"),
            ({"tokens": {"secretName": ""}}, "insecure=true"),
            ({"replica": 2}, "'replica' not allowed"),
            ({"replicas": 0}, "/replicas"),
            ({"gpus": 0.5}, "/gpus"),
            ({"extraEnv": {"A": "b"}}, "/extraEnv"),
            ({"extraEnv": [{"name": "A", "value": 1}]}, "/extraEnv/0/value"),
            ({"extraEnv": [{"name": "POD_NAME", "value": "knaster-1"}]}, "cannot set POD_NAME"),
            ({"routing": {"hashed": 2}}, "routing.hashed is 2, but replicas is 1"),
            ({"routing": {"next": 2}}, "routing.next is 2, but replicas is 1"),
            ({"routing": {"moves": {"a": 1}}}, "routing.moves sends a to replica 1, but the last is 0"),
            ({"routing": {"placements": {"a b": 0}}}, "a b"),
        ]
        for values, message in refusals:
            self.assert_fails(self.helm(SECRETS | values), message)
        self.assert_fails(self.helm(SECRETS, name="1st"), "begin with a letter")
        self.assertEqual(self.stored(), {})

    def test_values_that_the_server_refuses(self) -> None:
        values: dict[str, Any] = {"service": {"type": "Public"}, "image": {"pullPolicy": "Often"}}
        values["proxy"] = {"resources": {"limits": {"cpu": "1m"}}}
        done = self.helm(SECRETS | values)
        for message in ('Unsupported value: "Public"', 'Unsupported value: "Often"', "less than or equal to cpu limit"):
            self.assert_fails(done, message)


class VersionTest(unittest.TestCase):
    def test_the_default_image_is_this_version(self) -> None:
        version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
        self.assertIn(f'"{version}"', (CHART.parents[2] / "base/version.h").read_text())


if __name__ == "__main__":
    main([ChartTest, VersionTest], folders=[])
