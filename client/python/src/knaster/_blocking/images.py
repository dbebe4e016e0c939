# Generated from ../_asynchronous by `tools/sdk/python stubs`. Do not edit.
"""The handles of images of any kind, of buffers and of programs."""

from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import Self, Unpack

from .._data.info import Contents, ImageInfo, ImageResult, Result
from .._data.named import Named
from .._data.programs import DownloadedProgram
from .._errors import InvalidArgumentError
from .._options import CallOptions, ChangeOptions
from .._wire.decoding import column, decode, decode_message
from .._wire.joining import Reply
from .session import Call, Session


class Image(Named):
    """A name in a client's workspace. Making a handle costs no call, and dropping one deletes nothing."""

    def __init__(self, session: Session, name: str, made_by: Reply | None = None) -> None:
        if not isinstance(name, str) or not name:
            raise InvalidArgumentError(f"an image's name is a string that is not empty, but this one is {name!r:.80}")
        self._session = session
        self._name = name
        self.receipt = None if made_by is None else decode(ImageResult, made_by)
        """The reply to the upload, import or fork that gave this handle."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._name!r})"

    def describe(self, **options: Unpack[CallOptions]) -> ImageInfo:
        return decode_message(ImageInfo, (self._read("GetImage", options)).message.image)

    def renew(self, **options: Unpack[CallOptions]) -> ImageInfo:
        """Describes the image, and counts as a use, which puts off its expiry."""
        return decode_message(ImageInfo, (self._read("GetImage", options, renew=True)).message.image)

    def fork(self, name: str, **options: Unpack[ChangeOptions]) -> Self:
        """Copies the image on its device. It replaces an image only with `replace`, or with its `expected_version`."""
        reply = self._session.change("ForkImage", options, source=self._name, name=name)
        return type(self)(self._session, name, reply)

    def delete(self, **options: Unpack[ChangeOptions]) -> Result:
        return decode(Result, self._change("DeleteImage", options))

    def set_retention(self, **options: Unpack[ChangeOptions]) -> ImageResult:
        """Sets only `durable`, `pinned` or `expiry_seconds`, which every other change may also set."""
        return decode(ImageResult, self._change("SetRetention", options))

    def export(self, **options: Unpack[CallOptions]) -> Contents:
        """The whole image in the stored format, which `import_image` takes on any daemon."""
        return _contents(self._read("ExportImage", options), np.uint8)

    def export_pieces(self, **options: Unpack[CallOptions]) -> Generator[memoryview, None, None]:
        """The same as it arrives, for an image that is larger than memory. Closing it cancels the call."""
        return Call(self._session, "ExportImage", {"name": self._name}, options, CallOptions).pieces()

    def _read(self, rpc: str, options: CallOptions, /, **fields: Any) -> Reply:
        return self._session.read(rpc, options, name=self._name, **fields)

    def _change(self, rpc: str, options: ChangeOptions, /, **fields: Any) -> Reply:
        return self._session.change(rpc, options, name=self._name, **fields)


class BufferImage(Image):
    """Plain bytes, which programs read and write."""

    def download(self, dtype: DTypeLike = np.uint8, **options: Unpack[CallOptions]) -> Contents:
        """The result's `data` is an array of `dtype`."""
        return _contents(self._read("DownloadBuffer", options), dtype)

    def download_pieces(self, **options: Unpack[CallOptions]) -> Generator[memoryview, None, None]:
        """The bytes as they arrive, cut anywhere. Closing it cancels the call."""
        return Call(self._session, "DownloadBuffer", {"name": self._name}, options, CallOptions).pieces()


class ProgramImage(Image):
    """A program that `compile_program` kept. It can be a step of `dispatch`."""

    def download(self, **options: Unpack[CallOptions]) -> DownloadedProgram:
        return decode(DownloadedProgram, self._read("DownloadProgram", options), "program")


def _contents(reply: Reply, dtype: DTypeLike) -> Contents:
    size, element = column(reply.columns, "data", np.uint8).size, np.dtype(dtype)
    if size % element.itemsize:
        raise InvalidArgumentError(f"the buffer has {size} bytes, which is no whole number of {element}")
    return decode(Contents, reply, data=column(reply.columns, "data", element))
