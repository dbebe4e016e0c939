"""What holds the suite and the walkthrough to the protos. Its one argument is a file for the counts."""

import json
import re
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import suite
from daemon import ROOT, Daemon

# What README.md says that agents spell in another way, or not at all.
OPAQUE = {"Ids", "Framing"}
HIDDEN = {
    "DispatchBuffer.inline_bytes",
    "DispatchRequest.data",
    "EgglogSource.inline_bytes",
    "InputFile.inline_bytes",
    "RunEgglogRequest.data",
    "ReachRequest.narrow_depths",
    "UploadFactsRequest.strings",
    *(f"List{kind}Request.page_{field}" for kind in ("Images", "Workspaces", "Calls") for field in ("size", "token")),
    # These two have no effect, and this is the same as no scheduler.
    "Rows.signature",
    "CompactUnionsRequest.id_format",
    "Scheduler.simple",
}


class CoverageTest(unittest.TestCase):
    def setUp(self) -> None:
        files = json.loads(subprocess.check_output(["buf", "build", "--output", "-#format=json"], cwd=ROOT))["file"]
        files = [file for file in files if file["package"] == "knaster.v1"]
        self.calls = {
            call["name"] for file in files for service in file.get("service", ()) for call in service["method"]
        }
        outer = [message for file in files for message in file["messageType"]]
        nested = [inner for message in outer for inner in message.get("nestedType", ())]
        self.fields = {
            message["name"]: {
                field["name"]: field.get("typeName", "").split(".")[-1] for field in message.get("field", ())
            }
            for message in outer + nested
        }
        self.steps = [step for case in suite.load() for step in case["steps"] if step.get("rpc") in self.calls]

    def declared(self, message: str) -> Iterator[str]:
        for field, kind in self.fields.get(message, {}).items() if message not in OPAQUE else ():
            if kind != "Framing" and not message.endswith("Entry"):
                yield f"{message}.{field}"
            yield from self.declared(kind)

    def used(self, message: str, value: Any) -> Iterator[str]:  # noqa: ANN401
        if isinstance(value, list):
            for item in value:
                yield from self.used(message, item)
        elif isinstance(value, dict) and message.endswith("Entry"):
            yield from self.used(self.fields[message]["value"], list(value.values()))
        elif isinstance(value, dict):
            for field, item in value.items():
                yield f"{message}.{field}"
                yield from self.used(self.fields[message].get(field, ""), item)

    def test_every_call_succeeds_somewhere(self) -> None:
        self.assertEqual(self.calls, {step["rpc"] for step in self.steps if "error" not in step})

    def test_every_field_of_a_request_is_used(self) -> None:
        declared = {field for call in self.calls for field in self.declared(f"{call}Request")}
        used = {field for step in self.steps for field in self.used(f"{step['rpc']}Request", step.get("request"))}
        self.assertEqual(declared - used, HIDDEN)

    def test_every_documented_error_is_met(self) -> None:
        errors = (ROOT / "docs/api.md").read_text(encoding="utf-8").split("## Errors")[1]
        met = {step["error"]["code"] for step in self.steps if "error" in step}
        self.assertEqual(set(re.findall(r"`([A-Z_]{6,})`", errors)), met)


class WalkthroughTest(unittest.TestCase):
    def test_each_command_prints_what_the_page_shows(self) -> None:
        page = (ROOT / "docs/grpcurl.md").read_text(encoding="utf-8")
        pairs = re.findall(r"```sh\n(.*?)```\n\n```json\n(.*?)```", page, re.DOTALL)
        self.assertEqual(len(pairs), page.count("```sh"))
        daemon = Daemon(Path(self.enterContext(tempfile.TemporaryDirectory())), tcp=True)
        self.addCleanup(daemon.stop)
        for command, shown in pairs:
            command = command.replace("127.0.0.1:7470", daemon.address)
            printed = subprocess.run(["sh", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
            joined: dict[str, Any] = {}
            for part in re.findall(r"^\{$.*?^\}$", printed.decode(), re.DOTALL | re.MULTILINE):
                joined |= json.loads(part)
            self.assertEqual(list(suite.differences(json.loads(shown), joined)), [], printed)


if __name__ == "__main__":
    result = unittest.main(argv=sys.argv[:1], exit=False).result
    failed = len(result.failures) + len(result.errors)
    for counts in sys.argv[1:]:
        Path(counts).write_text(f"{result.testsRun - failed} {failed} 0\n")
    sys.exit(failed > 0)
