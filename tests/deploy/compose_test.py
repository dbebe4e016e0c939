"""Compose reads the files, and their services then run as processes, since containers would need a Docker engine."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from deployment import ROOT, DeploymentTest, http_get, main, output, run

DEPLOY = ROOT / "deploy"


def services(*files: str) -> Any:  # noqa: ANN401
    flags = [f"--file={DEPLOY / file}" for file in files]
    return json.loads(output(run("docker-compose", *flags, "config", "--format=json")))["services"]


class ComposeTest(DeploymentTest):
    def setUp(self) -> None:
        super().setUp()
        self.host = next(self.addresses)

    def daemon_command(self, service: dict[str, Any]) -> list[str]:
        """With the test's address and folder in place of the container's."""
        dockerfile = Path(service["build"]["context"], service["build"]["dockerfile"]).read_text()
        (entry_point,) = re.findall(r"^ENTRYPOINT (.*)", dockerfile, re.MULTILINE)
        (volume,) = service["volumes"]
        self.assertEqual(volume["type"], "volume")
        words = json.loads(entry_point) + service["command"]
        self.assertEqual(words[words.index("--data-dir") + 1], volume["target"])
        return [word.replace("0.0.0.0", self.host).replace(volume["target"], f"{self.folder}/data") for word in words]

    def query(self, expression: str) -> list[str]:
        answer = http_get(self.host, 9090, f"/api/v1/query?query={quote(expression)}")
        return [each["value"][1] for each in json.loads(answer)["data"]["result"]] if answer else []

    def test_prometheus_sees_a_call_to_the_published_port(self) -> None:
        found = services("compose.yaml")
        self.start("knaster", self.daemon_command(found["knaster"]), CUDA_VISIBLE_DEVICES="")
        (source,) = (each["source"] for each in found["prometheus"]["volumes"] if each["type"] == "bind")
        config = self.folder / "prometheus.yml"
        config.write_text(Path(source).read_text().replace('"knaster:', f'"{self.host}:'))
        flags = [f"--config.file={config}", f"--storage.tsdb.path={self.folder}/metrics"]
        self.start("prometheus", ["prometheus", *flags, f"--web.listen-address={self.host}:9090"])

        (port,) = found["knaster"]["ports"]
        knaster = ("knaster", "--server", f"{self.host}:{port['target']}")
        self.eventually(lambda: run(*knaster, "health").returncode == 0, "health")
        output(run(*knaster, "upload", "-", "--format=raw", "--as=kept", text="1234"))
        uploads = 'knaster_requests_total{method="ImageService/UploadBuffer",code="OK"}'
        self.eventually(lambda: self.query(uploads) == ["1"], "a scrape")
        self.eventually(lambda: self.query("knaster_durable_images") == ["1"], "the image to count as durable")

    def test_the_daemon_has_a_temporary_folder_and_time_to_stop(self) -> None:
        service = services("compose.yaml", "compose.gpu.yaml")["knaster"]
        self.assertEqual((service["read_only"], service["tmpfs"]), (True, ["/tmp"]))
        self.assertEqual(service["stop_grace_period"], "5m0s")

    def test_the_gpu_file_reserves_gpus_and_does_not_do_without(self) -> None:
        service = services("compose.yaml", "compose.gpu.yaml")["knaster"]
        (devices,) = service["deploy"]["resources"]["reservations"]["devices"]
        self.assertEqual((devices["driver"], devices["capabilities"]), ("nvidia", ["gpu"]))
        done = run(*self.daemon_command(service), CUDA_VISIBLE_DEVICES="")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, "GPU|CUDA")

    def test_nothing_is_published_beyond_the_host(self) -> None:
        found = services("compose.yaml", "compose.gpu.yaml").values()
        self.assertEqual([port["host_ip"] for each in found for port in each["ports"]], ["127.0.0.1"] * 2)


if __name__ == "__main__":
    main([ComposeTest])
