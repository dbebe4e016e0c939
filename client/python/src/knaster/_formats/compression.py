"""Unpacks what Python's own library can: gzip, bzip2, xz and a zip of one file."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from .._errors import InvalidArgumentError

_MOST_UNPACKED_BYTES = 1 << 30


def _open_only_file(packed: io.BytesIO) -> Any:
    archive = zipfile.ZipFile(packed)
    # macOS adds files of its own to every zip.
    names = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store")) and "__MACOSX/" not in name]
    if len(names) != 1:
        raise InvalidArgumentError(f"the zip holds {len(names)} files; unpack the one that is meant")
    return archive.open(names[0])


def _refuse_zstd(_: io.BytesIO) -> Any:
    raise InvalidArgumentError("the data is packed with zstd; unpack it first, or upload it with the knaster command")


_METHODS: dict[bytes, tuple[str, Callable[[io.BytesIO], Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"BZh": ("bzip2", bz2.open),
    b"\xfd7zXZ": ("xz", lzma.open),
    b"PK\x03\x04": ("zip", _open_only_file),
    b"\x28\xb5\x2f\xfd": ("zstd", _refuse_zstd),
}


def unpack(content: bytes | bytearray) -> bytes | bytearray:
    """Measures first, so that a small file which unpacks without end takes no memory. Plain content stays as it is."""
    for magic, (method, open_packed) in _METHODS.items():
        if not content.startswith(magic):
            continue
        try:
            with open_packed(io.BytesIO(content)) as file:
                while file.read(1 << 20):
                    if file.tell() > _MOST_UNPACKED_BYTES:
                        raise InvalidArgumentError(
                            f"the {method} data unpacks to more than {_MOST_UNPACKED_BYTES >> 30} GiB, which is the "
                            "limit; if that is meant, unpack it yourself"
                        )
            with open_packed(io.BytesIO(content)) as file:
                return bytes(file.read())
        except (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise InvalidArgumentError(f"the {method} data is damaged: {error}") from None
    return content
