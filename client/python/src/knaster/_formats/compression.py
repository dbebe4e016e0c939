"""Unpacks gzip, bzip2, xz, zstd and a zip of one file."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


@contextmanager
def _open_zstd(packed: io.BytesIO) -> Iterator[Any]:
    # Few programs need the library, so the others do not load it.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(packed) as file:
            yield file
    except zstd.ZstdError as error:
        raise OSError(error) from None


_METHODS: dict[bytes, tuple[str, Callable[[io.BytesIO], Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"BZh": ("bzip2", bz2.open),
    b"\xfd7zXZ": ("xz", lzma.open),
    b"PK\x03\x04": ("zip", _open_only_file),
    b"\x28\xb5\x2f\xfd": ("zstd", _open_zstd),
    # pzstd begins with a frame that holds only a size.
    b"\x50\x2a\x4d\x18": ("zstd", _open_zstd),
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
