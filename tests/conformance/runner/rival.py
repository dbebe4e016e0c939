"""Another client of a case's daemon, played by grpcurl."""

import json
import subprocess
import time
from collections.abc import Mapping
from typing import Any

_PATIENCE_SECONDS = 60


def _command(address: str, method: str, request: object, settings: Mapping[str, Any]) -> list[str]:
    headers = {"workspace": "knaster-workspace: {}", "token": "authorization: Bearer {}"}
    flags = [
        word for key, header in headers.items() if key in settings for word in ("-H", header.format(settings[key]))
    ]
    target = address.replace("unix:", "unix://")
    return ["grpcurl", "-plaintext", *flags, "-d", json.dumps(request), target, f"knaster.v1.{method}"]


def run_egglog(address: str, step: Mapping[str, Any]) -> "subprocess.Popen[bytes]":
    command = _command(address, "SaturationService/RunEgglog", {"sources": {"text": step["egglog"]}}, step)
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def cancel_rules(address: str) -> None:
    """Waits for a call that runs rules, and cancels it."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        listing = json.loads(subprocess.check_output(_command(address, "DaemonService/ListCalls", {}, {})))
        for call in listing.get("calls", ()):
            if call["method"].startswith("SaturationService/"):
                subprocess.check_output(_command(address, "DaemonService/CancelCall", {"id": call["id"]}, {}))
                return
        time.sleep(0.02)
