import os

import pytest
from support import DAEMON, ROOT, promised_output, readme_examples

import knaster


def test_the_examples_print_what_they_say(monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]) -> None:
    monkeypatch.setenv("PATH", str(DAEMON.parent), prepend=os.pathsep)
    examples = "\n".join(readme_examples())
    exec(examples, {})
    assert capsys.readouterr().out.splitlines() == promised_output(examples) != []


def test_the_version_is_the_daemons(client: knaster.Client) -> None:
    assert client.info().version == knaster.__version__
    assert f'version = "{knaster.__version__}"' in (ROOT / "client/python/pyproject.toml").read_text()
