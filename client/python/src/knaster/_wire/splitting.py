"""Cuts a request into parts.

Protobuf merges messages that follow each other, so a part is a run of fragments, each with a piece of one field.
A column's tags and lengths are written here, so that its bytes are copied once, straight into the part.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .encoding import LongField, Request, set_field
from .schema import LENGTH_DELIMITED, message_class

PART_BYTES = 1 << 20
_FIRST_BATCH = 4096
_FRAMING_FIELD = 15
_FRAMING_MORE = b"\x08\x01"

Fragment = list[bytes | memoryview]


class Part(NamedTuple):
    data: bytes
    payload_bytes: int


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def _size(fragment: Fragment) -> int:
    return sum(map(len, fragment))


def _within(numbers: Sequence[int], payload: Fragment) -> Fragment:
    """The payload as the value of the last of these fields, each of which is in the one before it."""
    header, size = b"", _size(payload)
    for number in reversed(numbers):
        header = _varint(number << 3 | LENGTH_DELIMITED) + _varint(len(header) + size) + header
    return [header, *payload]


def _cut(pieces: Sequence[memoryview]) -> list[Fragment]:
    """All but the last fill a part. Two in one part would not be joined: the later would replace the earlier."""
    cuts: list[Fragment] = []
    room = 0
    for piece in pieces:
        while piece:
            if room == 0:
                cuts.append([])
                room = PART_BYTES
            taken, piece = piece[:room], piece[room:]
            cuts[-1].append(taken)
            room -= len(taken)
    return cuts


def _column_fragments(column: LongField) -> list[Fragment]:
    return [_within((*column.parents, column.descriptor.number), cut) for cut in _cut(column.items)]


def _list_fragments(field: LongField) -> Iterator[Fragment]:
    """Protobuf serializes many elements at once. The size of each batch says how many the next may have."""
    holder_class = message_class(field.descriptor.containing_type)
    start, count = 0, _FIRST_BATCH
    while start < len(field.items):
        batch = field.items[start : start + count]
        holder = holder_class()
        set_field(holder, field.descriptor, batch, field.path)
        size = holder.ByteSize()
        if size <= PART_BYTES or len(batch) == 1:
            yield _within(field.parents, [holder.SerializeToString()])
            start += len(batch)
        count = max(1, min(2 * len(batch), len(batch) * PART_BYTES * 7 // 8 // size))


def _pack(fragments: list[Fragment]) -> list[Fragment]:
    runs: list[Fragment] = []
    room = 0
    for fragment in fragments:
        if not runs or _size(fragment) > room:
            runs.append([])
            room = PART_BYTES
        runs[-1] += fragment
        room -= _size(fragment)
    return runs


class Parts:
    """The parts of a request, for any number of attempts. With `open_ended`, its one column comes from a stream."""

    def __init__(self, request: Request, *, open_ended: bool = False) -> None:
        head: Any = request.head
        # A short list may say what the columns are for, so it goes in the first part.
        lists = sorted((list(_list_fragments(field)) for field in request.lists), key=lambda cut: sum(map(_size, cut)))
        front: list[Fragment] = [[head.SerializeToString()], *(fragment for cut in lists for fragment in cut)]
        back = [fragment for column in request.columns for fragment in _column_fragments(column)]
        self.total_bytes = sum(map(_size, front + back))
        self.is_whole = not open_ended and (self.total_bytes <= PART_BYTES or not hasattr(head, "framing"))
        self._open_ended = open_ended
        self._data_field = head.DESCRIPTOR.fields_by_name.get("data")
        self._announcement = b""
        if self.is_whole:
            self._runs = [[piece for fragment in front + back for piece in fragment]]
            return
        # The first part has no column, so that a refusal comes before much was sent.
        self._runs = _pack(front) + _pack(back)
        sizes = {column.path: sum(map(len, column.items)) for column in request.columns}
        self._announcement = type(head.framing)(column_bytes=sizes).SerializeToString()

    def __iter__(self) -> Iterator[Part]:
        for number, run in enumerate(self._runs, 1):
            more = self._open_ended or number < len(self._runs)
            yield _framed(run, (_FRAMING_MORE if more else b"") + (self._announcement if number == 1 else b""))

    def of_stream(self, piece: memoryview) -> Iterator[Part]:
        """The parts that continue an open-ended request. An empty part ends it."""
        for cut in _cut([piece]):
            yield _framed(_within([self._data_field.number], cut), _FRAMING_MORE)._replace(payload_bytes=_size(cut))


def _framed(run: Fragment, framing: bytes) -> Part:
    return Part(b"".join(run + _within([_FRAMING_FIELD], [framing]) if framing else run), _size(run))
