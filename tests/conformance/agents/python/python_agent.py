"""The Python SDK's agent. tests/conformance/README.md describes it. With --asyncio it uses `knaster.aio`."""

import argparse
import asyncio
import json
import sys
import threading
from collections.abc import Callable
from typing import Any

from python_calls import Calls
from python_json import Json

import knaster


class Agent:
    """`wait` turns what a call of the chosen client returns into its result."""

    def __init__(self, connect: Callable[..., Any], wait: Callable[[Any], Any]) -> None:
        self._connect = connect
        self._wait = wait
        self._client: Any = None

    def answer(self, line: Json) -> Json:
        try:
            return self._replace_client(**line) if "connect" in line else self._call(**line)
        except knaster.KnasterError as error:
            described: Json = {"code": error.code, "message": error.message, "request_id": error.request_id}
            if error.retry_after is not None:
                described["retry_after_ms"] = round(error.retry_after * 1000)
            return {"error": described, "output": error.output}

    def close(self) -> None:
        if self._client is not None:
            self._wait(self._client.close())

    def _replace_client(self, connect: Json) -> Json:
        self.close()
        tls = {key: connect.pop(key) for key in ("ca_file", "cert_file", "key_file", "server_name") if key in connect}
        self._client = self._connect(**connect, tls=knaster.Tls(**tls) if tls else None)
        return {}

    def _call(
        self,
        rpc: str,
        request: Json,
        timeout_ms: int | None = None,
        cancel_after_ms: int | None = None,
        workspace: str | None = None,
        device: str | None = None,
    ) -> Json:
        client = self._client if workspace is None else self._client.in_workspace(workspace)
        client = client if device is None else client.on_device(device)
        counts = {"sent": 0, "received": 0}
        cancellation = knaster.Cancellation()
        options = {
            "timeout": None if timeout_ms is None else timeout_ms / 1000,
            "cancel": cancellation,
            "progress": lambda progress: counts.update(sent=progress.sent, received=progress.received),
        }
        if cancel_after_ms is not None:
            threading.Timer(cancel_after_ms / 1000, cancellation.cancel).start()
        return {"reply": Calls(client, self._wait, options).make(rpc, request), **counts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asyncio", action="store_true")
    if parser.parse_args().asyncio:
        agent = Agent(knaster.aio.connect, asyncio.new_event_loop().run_until_complete)
    else:
        agent = Agent(knaster.connect, lambda result: result)
    for line in sys.stdin.buffer:
        print(json.dumps(agent.answer(json.loads(line)), allow_nan=False), flush=True)
    agent.close()


if __name__ == "__main__":
    main()
