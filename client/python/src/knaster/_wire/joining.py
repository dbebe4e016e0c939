"""Joins the parts of a reply."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from .._errors import DataLossError, ResourceExhaustedError
from .schema import LENGTH_DELIMITED, column_paths


@dataclass
class Reply:
    """A whole reply. Its columns are not in `message`, which could not hold 2 GiB."""

    message: Any
    columns: dict[str, NDArray[np.uint8]]


def entry_as_reply(entry: Any) -> Reply:
    """An entry of a list comes whole, with its columns inside."""
    return Reply(entry, {path: np.frombuffer(piece, np.uint8).copy() for path, piece in _take_columns(entry)})


def _take_columns(message: Any) -> Iterator[tuple[str, memoryview]]:
    for path in column_paths(message.DESCRIPTOR):
        *parents, name = path.split(".")
        holder = message
        for parent in parents:
            holder = getattr(holder, parent)
        if piece := getattr(holder, name):
            holder.ClearField(name)
            yield path, memoryview(piece)


class _Column:
    def __init__(self, path: str, announced: int | None, *, kept: bool) -> None:
        self.path = path
        self.announced = announced
        self.size = 0
        self.kept = kept
        try:
            self.store: Any = np.empty(announced, np.uint8).data if kept and announced is not None else bytearray()
        except (MemoryError, ValueError):
            raise ResourceExhaustedError(f"there is no memory for the {announced} bytes of {path}") from None

    def append(self, piece: bytes | memoryview) -> None:
        start, self.size = self.size, self.size + len(piece)
        if self.announced is not None and self.size > self.announced:
            raise self.mismatch()
        if self.kept:
            self.store[start : self.size] = piece

    def mismatch(self) -> DataLossError:
        return DataLossError(f"the reply announced {self.announced} bytes of {self.path} but had {self.size}")


class Joiner:
    """With `streamed`, the column `data` is handed back piece by piece and not kept."""

    def __init__(self, reply_class: Any, *, streamed: bool = False) -> None:
        self._reply_class = reply_class
        self._paths = column_paths(reply_class.DESCRIPTOR)
        self._streamed = "data" if streamed else None
        data = reply_class.DESCRIPTOR.fields_by_name.get("data")
        self._data_tag = data and bytes([data.number << 3 | LENGTH_DELIMITED])
        self._message: Any = None
        self._columns: dict[str, _Column] = {}
        self._more = True
        self._received_bytes = 0

    def add(self, data: bytes) -> tuple[list[Any], list[memoryview]]:
        """Returns the part's events, and its pieces of the streamed column."""
        self._received_bytes += len(data)
        pieces, rest = self._peel_data(data)
        try:
            part = self._reply_class.FromString(rest)
        except DecodeError as error:
            raise DataLossError(f"a part of the reply is damaged: {error}") from None
        self._take_framing(part)
        pieces += _take_columns(part)
        for path, piece in pieces:
            if path not in self._columns:
                self._columns[path] = _Column(path, None, kept=path != self._streamed)
            self._columns[path].append(piece)
        events = list(getattr(part, "events", ()))
        if events:
            part.ClearField("events")
        if self._message is None:
            self._message = part
        else:
            self._message.MergeFrom(part)
        return events, [piece for path, piece in pieces if path == self._streamed]

    def progress(self) -> tuple[int, int | None]:
        """The bytes so far, and their total as far as it is known: the columns that are still due are announced."""
        due = sum(c.announced - c.size for c in self._columns.values() if c.announced is not None)
        return self._received_bytes, self._received_bytes + due if due or not self._more else None

    def finish(self) -> Reply:
        if self._more:
            raise DataLossError("the reply was cut off")
        for column in self._columns.values():
            if column.announced not in (None, column.size):
                raise column.mismatch()
        return Reply(self._message, {path: np.frombuffer(c.store, np.uint8) for path, c in self._columns.items()})

    def _peel_data(self, data: bytes) -> tuple[list[tuple[str, memoryview]], bytes]:
        """Takes `data` off the front of a part, where protobuf would copy it twice."""
        if data[:1] != self._data_tag:
            return [], data
        size = 0
        for place, digit in enumerate(data[1:6]):
            size |= (digit & 0x7F) << 7 * place
            start = place + 2
            if digit < 0x80:
                if start + size <= len(data):
                    return [("data", memoryview(data)[start : start + size])], data[start + size :]
                break
        return [], data

    def _take_framing(self, part: Any) -> None:
        framing = getattr(part, "framing", None)
        self._more = framing is not None and framing.more
        if framing is None:
            return
        for path, size in framing.column_bytes.items():
            # A later release may send columns that this one does not know, and protobuf skips those.
            if path in self._paths and path not in self._columns:
                self._columns[path] = _Column(path, size, kept=path != self._streamed)
        part.ClearField("framing")
