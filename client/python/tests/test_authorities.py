"""What TLS trusts when no file of authorities is given."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import DAEMON

import knaster


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Has a certificate and its key in each of `ours` and `theirs`."""
    made = tmp_path_factory.mktemp("authorities")
    request = "openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout key -out cert"
    for name in ("ours", "theirs"):
        (made / name).mkdir()
        names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*request.split(), *names], cwd=made / name, check=True, capture_output=True)
    return made


@pytest.fixture(scope="module")
def address(folder: Path) -> Iterator[str]:
    flags = "--backend cpu --exit-with-stdin --listen 127.0.0.1:0 --tls-cert ours/cert --tls-key ours/key"
    pipe = subprocess.PIPE
    with subprocess.Popen([DAEMON, *flags.split()], cwd=folder, stdin=pipe, stdout=pipe, text=True) as daemon:
        yield daemon.stdout.readline().removeprefix("listening on ").strip()


@pytest.fixture(autouse=True)
def no_variables(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(folder)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)


def check(address: str) -> None:
    with knaster.connect(address, tls=True, attempts=1) as client:
        client.check_health()


def test_the_variables_name_them(address: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SSL_CERT_FILE", "ours/cert")
    check(address)
    monkeypatch.setenv("SSL_CERT_FILE", "theirs/cert")
    with pytest.raises(knaster.UnavailableError):
        check(address)
    monkeypatch.setenv("SSL_CERT_DIR", "missing:ours")
    check(address)


def test_otherwise_the_first_bundle_that_exists_does(address: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("knaster._authorities._BUNDLES", ("missing", "ours/cert"))
    check(address)
    monkeypatch.setattr("knaster._authorities._BUNDLES", ("theirs/cert", "ours/cert"))
    with pytest.raises(knaster.UnavailableError):
        check(address)


def test_none_is_an_error(address: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("knaster._authorities._BUNDLES", ("missing",))
    with pytest.raises(knaster.InvalidArgumentError, match=r"no TLS authority .* usual files"):
        check(address)
    monkeypatch.setattr("knaster._authorities._BUNDLES", ("ours/cert",))
    monkeypatch.setenv("SSL_CERT_FILE", "ours/key")
    with pytest.raises(knaster.InvalidArgumentError, match=r"no TLS authority .* SSL_CERT_FILE and"):
        check(address)
    monkeypatch.setenv("SSL_CERT_FILE", "missing")
    with pytest.raises(knaster.InvalidArgumentError, match="cannot read the file that SSL_CERT_FILE names"):
        check(address)
