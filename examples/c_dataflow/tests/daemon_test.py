"""What the front end leaves in a shared daemon, and how it reaches one."""

from __future__ import annotations

import tempfile
import threading
import unittest
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest import mock

from c_dataflow.daemon import Client, private_daemon
from c_dataflow.tests.support import BACKEND, daemon_program, server

ONE_PROCEDURE = {"node_counts": [1], "local_fact_counts": [0], "entries": [0], "exits": [0]}


class DaemonTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/tmp")))

    def test_a_problem_is_temporary_and_is_renewed(self) -> None:
        address = self.enterContext(private_daemon(daemon_program(), BACKEND, "--data-dir", str(self.folder)))
        client = self.enterContext(closing(Client(address)))
        call, renewed, images = client._call, threading.Event(), []

        def watch(service: str, name: str, parts: list[dict[str, Any]]) -> list[Any]:
            replies = call(service, name, parts)
            if parts[0].get("renew"):
                images.append(replies[0].image)
                renewed.set()
            return replies

        self.enterContext(mock.patch.object(client, "_call", watch))
        with mock.patch("c_dataflow.daemon._RENEWAL_SECONDS", 0.01), client.uploaded(0, ONE_PROCEDURE):
            self.assertTrue(renewed.wait(60))
        self.assertEqual((images[0].retention.durable, images[0].retention.expiry_seconds), (False, 60))

    def test_a_socket_is_found_by_its_literal_path(self) -> None:
        for name in ("a #b?c%41", "a,b"):
            (self.folder / name).symlink_to(server().removeprefix("unix:"))
            with closing(Client(f"unix:{self.folder / name}")) as client, client.uploaded(0, ONE_PROCEDURE) as problem:
                self.assertEqual(client.holding(problem, [0]), set())
