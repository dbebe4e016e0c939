"""The system's certificate authorities, as docs/sdks.md defines them. grpcio would use a list of its own."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ._errors import InvalidArgumentError

_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def system_authorities() -> bytes:
    """In PEM form."""
    file, folders = os.environ.get("SSL_CERT_FILE", ""), os.environ.get("SSL_CERT_DIR", "")
    if file or folders:
        place = "what SSL_CERT_FILE and SSL_CERT_DIR name"
        texts = [_read(file, "the file that SSL_CERT_FILE names") if file else b"", *_texts_in(folders)]
    elif sys.platform == "win32":
        import ssl

        place = "the system's store"
        stored = ssl.create_default_context().get_ca_certs(binary_form=True)
        texts = [ssl.DER_cert_to_PEM_cert(certificate).encode() for certificate in stored]
    else:
        place = next(filter(os.path.exists, _BUNDLES), "the system's usual files")
        texts = [_read(place, place)] if place in _BUNDLES else []
    # A folder has most certificates under several names.
    certificates = dict.fromkeys(found for text in texts for found in _CERTIFICATE.findall(text))
    if not certificates:
        raise InvalidArgumentError(
            f"no TLS authority can be read from {place}; set SSL_CERT_FILE, or give a file of authorities"
        )
    return b"\n".join(certificates) + b"\n"


def _read(path: str, what: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {what}: {error.strerror}") from None


def _texts_in(folders: str) -> Iterator[bytes]:
    """What cannot be read there has no authority."""
    for folder in filter(None, folders.split(os.pathsep)):
        for file in Path(folder).glob("*"):
            with contextlib.suppress(OSError):
                yield file.read_bytes() if file.is_file() else b""
