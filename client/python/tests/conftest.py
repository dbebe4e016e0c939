import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from support import DAEMON

import knaster


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--counts", type=Path, help="gets the tests passed, failed and skipped")


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if path := config.getoption("counts"):
        groups = (("passed",), ("failed", "error"), ("skipped",))
        counts = (sum(len(terminalreporter.stats.get(outcome, ())) for outcome in group) for group in groups)
        path.write_text(" ".join(map(str, counts)) + "\n")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in list(os.environ):
        if name.startswith("KNASTER_") and not name.startswith("KNASTER_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def shared_client() -> Iterator[knaster.Client]:
    with knaster.local(DAEMON, flags=["--backend", "cpu"]) as client:
        yield client


@pytest.fixture
def client(shared_client: knaster.Client) -> knaster.Client:
    return shared_client.in_workspace(uuid.uuid4().hex)
