"""Fills dataclasses from a reply, by the names and the annotations of their fields."""

import dataclasses
import functools
import inspect
import types
import typing
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._columns import Column
from .._errors import DataLossError
from .joining import Reply
from .schema import enum_words, is_repeated

Result = TypeVar("Result")
Columns = Mapping[str, NDArray[np.uint8]]


def wire(path: str) -> dict[str, str]:
    """The metadata of a dataclass field that has another name or place in its message."""
    return {"wire": path}


class _Field(NamedTuple):
    name: str
    path: str
    kind: Any
    """An array's dtype, or the dataclass of a message or of a list's elements."""
    optional: bool


def decode(kind: type[Result], reply: Reply, within: str = "", **given: Any) -> Result:
    """A field that is not `given`, and not in the reply itself, is in its message `within`."""
    return _decode(kind, reply.message, reply.columns, "", within, given)


def decode_message(kind: type[Result], message: Any) -> Result:
    """For a message without columns."""
    return _decode(kind, message, {}, "", "", {})


def column(columns: Columns, path: str, dtype: DTypeLike) -> NDArray[Any]:
    data = columns.get(path, np.empty(0, np.uint8))
    element = np.dtype(dtype).newbyteorder("<")
    if data.size % element.itemsize:
        raise DataLossError(f"the reply's {path} has {data.size} bytes, which is no whole number of {element}")
    return data.view(element)


@functools.cache
def _fields(kind: type) -> list[_Field]:
    hints = typing.get_type_hints(kind)
    found = []
    for field in dataclasses.fields(kind):
        hint = hints[field.name]
        choices = typing.get_args(hint) if typing.get_origin(hint) in (types.UnionType, typing.Union) else ()
        hint = choices[0] if choices else hint
        if isinstance(descriptor := inspect.getattr_static(kind, field.name, None), Column):
            hint = descriptor.dtype
        # The last argument of a list or an array leads to its element.
        while typing.get_args(hint):
            hint = typing.get_args(hint)[-1]
        found.append(_Field(field.name, field.metadata.get("wire", field.name), hint, type(None) in choices))
    return found


def _decode(
    kind: type[Result], message: Any, columns: Columns, prefix: str, within: str, given: dict[str, Any]
) -> Result:
    values = dict(given)
    for field in _fields(kind):  # type: ignore[arg-type]
        if field.name in values:
            continue
        path = field.path
        if within and path.partition(".")[0] not in message.DESCRIPTOR.fields_by_name:
            path = f"{within}.{path}"
        *parents, name = path.split(".")
        values[field.name] = _value(field, functools.reduce(getattr, parents, message), name, columns, prefix + path)
    return kind(**values)


def _value(field: _Field, holder: Any, name: str, columns: Columns, path: str) -> Any:
    descriptor = holder.DESCRIPTOR.fields_by_name[name]
    if descriptor.type == descriptor.TYPE_BYTES:
        if field.kind is str:
            return column(columns, path, np.uint8).tobytes().decode()
        return column(columns, path, field.kind)
    if field.optional and not holder.HasField(name):
        return None
    value = getattr(holder, name)
    if descriptor.enum_type is not None:
        words = enum_words(descriptor.enum_type)
        if is_repeated(descriptor):
            return [words.get(number, str(number)) for number in value]
        return words.get(value, str(value))
    if descriptor.message_type is None:
        return list(value) if is_repeated(descriptor) else value
    if is_repeated(descriptor):
        return [decode_message(field.kind, element) for element in value]
    if descriptor.message_type.name == "Ids":
        return np.array(value.names[:], dtype=object) if value.names else column(columns, path + ".packed", np.uint32)
    return _decode(field.kind, value, columns, path + ".", "", {})
