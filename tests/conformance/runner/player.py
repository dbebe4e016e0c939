"""Plays one case, against a daemon of its own."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import rival
from agent import Agent
from daemon import Daemon
from relay import Relay
from suite import differences, expand

Step = dict[str, Any]

_EVENTUALLY_SECONDS = 60
_FOR_THE_AGENT = ("connect", "rpc", "request", "timeout_ms", "cancel_after_ms", "workspace", "device")
_FOR_THE_PLAYER = ("eventually", "meanwhile", "save")


class MismatchError(Exception):
    pass


def play(case: dict[str, Any], agent: Agent, secrets: Path) -> None:
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="knaster-")))
        player = _Player(case, agent, folder, secrets, cleanup)
        player.take({"connect": {}})
        for number, step in enumerate(case["steps"], 1):
            try:
                player.take(step)
            except MismatchError as error:
                raise MismatchError(f"step {number} ({step.get('rpc', 'connect')}): {error}") from None


class _Player:
    def __init__(self, case: dict[str, Any], agent: Agent, folder: Path, secrets: Path, cleanup: ExitStack) -> None:
        self._agent = agent
        self._cleanup = cleanup
        self._saved: dict[str, Any] = {
            "secrets": {path.name.replace(".", "_"): str(path) for path in secrets.iterdir()}
        }
        flags = expand(case.get("flags", []), self._saved)
        self._daemon = Daemon(folder, flags, case.get("tcp", False), case.get("socket", "socket"))
        cleanup.callback(self._daemon.stop, kill=True)
        self._address = self._daemon.address
        if case.get("relay"):
            self._relay = cleanup.enter_context(Relay(f"{folder}/relay", self._address.removeprefix("unix:")))
            cleanup.callback(self._relay.shutdown)
            self._address = self._relay.address

    def take(self, step: Step) -> None:
        step = expand(step, self._saved)
        if "do" not in step:
            self._ask(step)
        elif "after_ms" in step:
            timer = threading.Timer(step["after_ms"] / 1000, self._action(step))
            timer.start()
            self._cleanup.callback(timer.join)
        else:
            self._action(step)()

    def _action(self, step: Step) -> Callable[[], None]:
        actions: dict[str, Callable[[], None]] = {
            "stop": self._daemon.stop,
            "kill": lambda: self._daemon.stop(kill=True),
            "start": self._daemon.start,
            "restart": self._daemon.restart,
            "damage_data": self._daemon.damage_largest_file,
            "remove_data": lambda: shutil.rmtree(self._daemon.data),
            "lose_replies": lambda: setattr(self._relay, "replies_to_lose", step["count"]),
            "start_rival": lambda: self._start_rival(step),
            "end_rival": lambda: self._rival.kill(),
            "cancel_rules": lambda: rival.cancel_rules(self._daemon.address),
        }
        return actions[step["do"]]

    def _start_rival(self, step: Step) -> None:
        self._rival = self._cleanup.enter_context(rival.run_egglog(self._daemon.address, step))
        self._cleanup.callback(self._rival.kill)

    def _ask(self, step: Step) -> None:
        line = {key: step[key] for key in _FOR_THE_AGENT if key in step}
        if "connect" in line:
            line["connect"] = {"address": self._address, **line["connect"]}
        else:
            line.setdefault("request", {})
        expected = {"error": None} | {key: step[key] for key in step.keys() - {*_FOR_THE_AGENT, *_FOR_THE_PLAYER}}
        deadline = time.monotonic() + (_EVENTUALLY_SECONDS if step.get("eventually") else 0)
        while wrong := list(islice(differences(expected, answer := self._agent.ask(line)), 5)):
            if time.monotonic() >= deadline:
                raise MismatchError("; ".join(wrong))
            if "meanwhile" in step:
                self._ask(step["meanwhile"])
            time.sleep(0.02)
        if "save" in step:
            self._saved[step["save"]] = answer["reply"]
