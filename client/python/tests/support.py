"""What several files of tests use."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
ROOT = PROJECT.parents[1]
DAEMON = Path(os.environ.get("KNASTER_TEST_DAEMON") or ROOT / "bazel-bin/server/knasterd")
COMMAND = beside if (beside := DAEMON.with_name("knaster")).exists() else ROOT / "bazel-bin/client/cli/knaster"

ENDLESS = "(function n () i64 :merge new) (set (n) 0) (rule ((= i (n))) ((set (n) (+ i 1)))) (run 2000000000)"
MIB = 1 << 20

_PATIENCE_SECONDS = 120


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def readme_examples() -> list[str]:
    return re.findall(r"```python\n(.*?)```", (PROJECT / "README.md").read_text(encoding="utf-8"), re.DOTALL)


def promised_output(example: str) -> list[str]:
    """The comments after its prints."""
    return re.findall(r"print\(.*\)  # (.*)", example)
