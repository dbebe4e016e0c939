import pickle
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from support import DAEMON, ENDLESS, wait_until

import knaster

TOKEN = "token-of-the-writer"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    tokens = tmp_path_factory.mktemp("secrets") / "tokens"
    tokens.write_text(f"{TOKEN} write:team\n")
    with knaster.local(DAEMON, flags=["--backend", "cpu", "--tokens", str(tokens)]) as client:
        yield client.address


def test_the_variables_count_only_without_an_address(guarded: str, monkeypatch: pytest.MonkeyPatch) -> None:
    for name, value in (("SERVER", guarded), ("WORKSPACE", "team"), ("TOKEN", TOKEN), ("TLS", "0")):
        monkeypatch.setenv(f"KNASTER_{name}", value)
    assert knaster.connect().info().workspace.name == "team"
    with pytest.raises(knaster.PermissionDeniedError):
        knaster.connect(workspace="other").list_images()
    with pytest.raises(knaster.UnauthenticatedError):
        knaster.connect(guarded).list_images()


def test_a_given_token_beats_the_variables_file(guarded: str, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("KNASTER_SERVER", guarded)
    monkeypatch.setenv("KNASTER_TOKEN_FILE", str(tmp_path / "missing"))
    assert knaster.connect(token=TOKEN, workspace="team").list_images() == []


def test_a_token_file_may_come_from_windows(guarded: str, tmp_path: Path) -> None:
    (tmp_path / "token").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    assert knaster.connect(guarded, token_file=tmp_path / "token", workspace="team").list_images() == []


def test_a_token_stays_on_loopback_unless_it_is_protected() -> None:
    # Making a client contacts nothing.
    with pytest.raises(knaster.InvalidArgumentError, match="plaintext"):
        knaster.connect("knaster.invalid:7470", token=TOKEN)
    for address in ("localhost:1", "127.0.0.1:1", "[::1]:1"):
        assert knaster.connect(address, token=TOKEN).address == address
    for protection in ({"tls": True}, {"insecure": True}):
        assert TOKEN not in repr(knaster.connect("knaster.invalid:7470", token=TOKEN, **protection))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"token": "a secret with blanks"}, "malformed"),
        ({"token_file": "a secret in the wrong place"}, "cannot read the token file"),
        ({"tls": knaster.Tls(ca_file=DAEMON)}, "binary"),
        ({"tls": knaster.Tls(ca_file="/dev/null")}, "PEM"),
        ({"tls": knaster.Tls(cert_file="client.crt")}, "give both"),
        ({"workspace": "größer"}, "ASCII"),
        ({"attempts": 0}, "at least 1"),
    ],
)
def test_bad_settings_are_refused_at_once(settings: dict[str, Any], message: str) -> None:
    with pytest.raises(knaster.InvalidArgumentError, match=message) as refusal:
        knaster.connect("127.0.0.1:1", **settings)
    assert "secret" not in str(refusal.value)


def test_closing_cancels_calls_and_refuses_new_ones(client: knaster.Client) -> None:
    own = knaster.connect(client.address)
    own.in_workspace("other").close()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(own.run_egglog, ENDLESS)
        wait_until(lambda: client.info().running_jobs == 1)
        own.close()
    assert isinstance(running.exception(), knaster.CancelledError)
    with pytest.raises(knaster.FailedPreconditionError, match="closed"):
        own.info()


def test_threads_share_a_client(client: knaster.Client) -> None:
    def round_trip(number: int) -> bool:
        data = bytes([number]) * (number * 150_000)
        return client.upload_buffer(f"b{number}", data).download().data.tobytes() == data

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trip, range(16)))


def test_errors_and_results_can_go_to_another_process(client: knaster.Client) -> None:
    with pytest.raises(knaster.FailedPreconditionError) as failure:
        client.run_egglog("(extract 5) (check (= 1 2))")
    copy = pickle.loads(pickle.dumps(failure.value))
    assert (type(copy), copy.output, copy.message) == (failure.type, "5\n", failure.value.message)
    graph = client.upload_graph("g", knaster.Graph(sources=[0], targets=[1])).download()
    assert pickle.loads(pickle.dumps(graph)).targets.tolist() == [1]
