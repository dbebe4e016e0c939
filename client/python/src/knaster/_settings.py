"""Where a client connects to, and with which credentials."""

import dataclasses
import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import grpc

from ._authorities import system_authorities
from ._errors import InvalidArgumentError
from ._socket_path import socket_target

StrPath: TypeAlias = str | os.PathLike[str]

_DEFAULT_ADDRESS = "127.0.0.1:7470"
_MOST_FILE_BYTES = 4 << 20


@dataclass(frozen=True, kw_only=True)
class Tls:
    """TLS, by default with the system's authorities and no client certificate. The files are in PEM form."""

    ca_file: StrPath | None = None
    cert_file: StrPath | None = None
    key_file: StrPath | None = None
    server_name: str | None = None
    """The name that the daemon's certificate must have, if not that of the address."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    address: str | None
    workspace: str | None = None
    device: str | None = None
    token: str | None = field(default=None, repr=False)
    token_file: StrPath | None = None
    tls: Tls | bool | None = None
    insecure: bool = False

    def completed(self) -> "Settings":
        """Without an address, the environment gives it, and whatever else is not set."""
        if self.address is not None:
            return self
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.token is not None:
            given["token_file"] = self.token_file
        return dataclasses.replace(_from_environment(), **given)


def _from_environment() -> Settings:
    def variable(name: str) -> str | None:
        return os.environ.get(f"KNASTER_{name}") or None

    tls = Tls(
        ca_file=variable("TLS_CA"),
        cert_file=variable("TLS_CERT"),
        key_file=variable("TLS_KEY"),
        server_name=variable("TLS_SERVER_NAME"),
    )
    # Only a plain no means plaintext.
    plaintext = (variable("TLS") or "0").lower() in ("0", "f", "false", "n", "no") and tls == Tls()
    return Settings(
        address=variable("SERVER") or _DEFAULT_ADDRESS,
        workspace=variable("WORKSPACE"),
        device=variable("DEVICE"),
        token=variable("TOKEN"),
        token_file=variable("TOKEN_FILE"),
        tls=None if plaintext else tls,
    )


class Endpoint:
    """What a channel is made from, with every file read and checked."""

    def __init__(self, settings: Settings) -> None:
        if not isinstance(settings.address, str) or settings.address in ("", "unix:"):
            raise InvalidArgumentError(f"the address is {settings.address!r}, but must be HOST:PORT or unix:PATH")
        self.address = settings.address
        is_socket = self.address.startswith("unix:")
        self.target = socket_target(self.address.removeprefix("unix:"), self) if is_socket else self.address
        tls = Tls() if settings.tls is True else settings.tls or None
        self.credentials = _credentials(tls) if tls else None
        token = _token(settings)
        is_local = _is_local(self.address)
        if token and not (tls or settings.insecure or is_local):
            raise InvalidArgumentError(
                f"{self.address} is beyond loopback, and the token would travel in plaintext; use TLS, or insecure=True"
            )
        self.headers = (("authorization", f"Bearer {token}"),) if token else ()
        self.options: list[tuple[str, int | str]] = [
            # Twice the daemon's limit, so that jitter never makes a ping early.
            ("grpc.keepalive_time_ms", 60_000),
            ("grpc.http2.max_pings_without_data", 0),
            # gRPC would keep every part for a replay.
            ("grpc.enable_retries", 0),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 500),
            ("grpc.http2.lookahead_bytes", 4 << 20),
            ("grpc.http2.max_frame_size", 4 << 20),
            ("grpc.max_receive_message_length", -1),
        ]
        if is_local:
            self.options.append(("grpc.enable_http_proxy", 0))
        if tls and tls.server_name:
            self.options.append(("grpc.ssl_target_name_override", tls.server_name))
        elif is_socket:
            self.options.append(("grpc.default_authority", "localhost"))


def check_header(what: str, value: str | None) -> None:
    if value and not (isinstance(value, str) and value.isascii() and value.isprintable()):
        raise InvalidArgumentError(f"the {what} {value!r} must be printable ASCII")


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0]
    try:
        return ipaddress.ip_address(host.removeprefix("[").removesuffix("]")).is_loopback
    except ValueError:
        return host == "localhost" or address.startswith("unix:")


def _read(path: StrPath, what: str) -> str:
    # No message has the path, in case a secret was given in its place.
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {what}: {error.strerror}") from None
    except UnicodeError:
        raise InvalidArgumentError(f"{what} is binary or UTF-16; save it as UTF-8 text") from None
    if len(text) > _MOST_FILE_BYTES:
        raise InvalidArgumentError(f"{what} is larger than {_MOST_FILE_BYTES >> 20} MiB")
    return text


def _token(settings: Settings) -> str | None:
    if not settings.token and not settings.token_file:
        return None
    token = (_read(settings.token_file, "the token file") if settings.token_file else settings.token or "").strip()
    if not re.fullmatch(r"[A-Za-z0-9._~+/=-]{16,4096}", token):
        fault = (
            "the token file must hold one token and nothing else" if settings.token_file else "the token is malformed"
        )
        raise InvalidArgumentError(f"{fault}: a token is 16 to 4096 letters, digits and characters of -._~+/=")
    return token


def _pem(path: StrPath | None, what: str, kind: str) -> bytes | None:
    if not path:
        return None
    text = _read(path, what)
    if f"{kind}-----" not in text or "ENCRYPTED" in text:
        raise InvalidArgumentError(f"{what} holds no unencrypted {kind.lower()} in PEM form")
    return text.encode()


def _credentials(tls: Tls) -> grpc.ChannelCredentials:
    if bool(tls.cert_file) != bool(tls.key_file):
        raise InvalidArgumentError("a client certificate and its key go together; give both files")
    return grpc.ssl_channel_credentials(
        root_certificates=_pem(tls.ca_file, "the file of TLS authorities", "CERTIFICATE") or system_authorities(),
        private_key=_pem(tls.key_file, "the client key's file", "PRIVATE KEY"),
        certificate_chain=_pem(tls.cert_file, "the client certificate's file", "CERTIFICATE"),
    )
