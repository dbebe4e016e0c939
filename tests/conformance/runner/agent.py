"""The program that makes the calls with one SDK."""

import json
import subprocess
import threading
from collections.abc import Sequence
from typing import Any

# The first answer may wait for the agent to be built.
_FIRST_ANSWER_SECONDS = 1800
_ANSWER_SECONDS = 180


class AgentEndedError(Exception):
    pass


class Agent:
    def __init__(self, command: Sequence[str]) -> None:
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self._patience = _FIRST_ANSWER_SECONDS

    def ask(self, line: dict[str, Any]) -> dict[str, Any]:
        assert self._process.stdin is not None and self._process.stdout is not None
        watchdog = threading.Timer(self._patience, self._process.kill)
        watchdog.start()
        try:
            print(json.dumps(line, separators=(",", ":")), file=self._process.stdin, flush=True)
            answer = self._process.stdout.readline()
        except BrokenPipeError:
            answer = ""
        finally:
            watchdog.cancel()
        if not answer:
            raise AgentEndedError(f"the agent gave no answer, and ended with status {self._process.wait()}")
        self._patience = _ANSWER_SECONDS
        return dict(json.loads(answer))

    def end(self) -> bool:
        """Whether it exits cleanly by itself."""
        try:
            self._process.communicate(timeout=_ANSWER_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        return self._process.wait() == 0
