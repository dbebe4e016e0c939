"""Fills protobuf messages from dicts and dataclasses, and sets aside what may be long."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._columns import as_bytes, to_ids
from .._errors import InvalidArgumentError
from .schema import enum_numbers, is_map, is_repeated

# Callers pass these, and a dict in their place would escape the checks of its columns.
_ONLY_CLASSES = frozenset(
    {"BackOff", "Classes", "DataflowProblem", "EGraph", "ExplodeRules", "Regions", "Rows", "Rule"}
)


@dataclass
class LongField:
    """A column, as a list of memoryviews that follow each other, or the elements of a repeated field."""

    path: str
    parents: tuple[int, ...]
    descriptor: Any
    items: Sequence[Any]


@dataclass
class Request:
    """A request whose columns and repeated fields are not in `head`."""

    head: Any
    columns: list[LongField] = field(default_factory=list)
    lists: list[LongField] = field(default_factory=list)


def encode(message_class: Any, fields: Mapping[str, Any]) -> Request:
    """None leaves a field unset. A column is an array of the right type, or a list of memoryviews."""
    request = Request(message_class())
    _take_apart(request, request.head, fields, "", ())
    return request


def _take_apart(request: Request, message: Any, source: object, prefix: str, parents: tuple[int, ...]) -> None:
    for descriptor, value in _set_fields(message.DESCRIPTOR, source, prefix):
        path = prefix + descriptor.name
        if descriptor.type == descriptor.TYPE_BYTES:
            pieces = [as_bytes(value)] if isinstance(value, np.ndarray) else value
            if any(pieces):
                request.columns.append(LongField(path, parents, descriptor, pieces))
        elif is_repeated(descriptor):
            if isinstance(value, str):
                raise InvalidArgumentError(f"{path} must be a list, not one string")
            items = value.tolist() if isinstance(value, np.ndarray) else list(value)
            if items:
                request.lists.append(LongField(path, parents, descriptor, items))
        elif descriptor.message_type is not None:
            if descriptor.message_type.name == "Ids":
                ids = to_ids(value, path)
                value = {"names" if ids.dtype == object else "packed": ids}
            child = getattr(message, descriptor.name)
            child.SetInParent()
            _take_apart(request, child, value, path + ".", (*parents, descriptor.number))
        else:
            set_field(message, descriptor, value, path)


def _set_fields(descriptor: Any, source: Any, prefix: str) -> list[tuple[Any, Any]]:
    if isinstance(source, dict) and descriptor.name not in _ONLY_CLASSES:
        return [(descriptor.fields_by_name[name], value) for name, value in source.items() if value is not None]
    fields = _shared_fields(descriptor, source.__class__)
    if not fields:
        raise InvalidArgumentError(f"{prefix[:-1]} must be a knaster.{descriptor.name}, not {type(source).__name__}")
    return [(field, value) for name, field in fields if (value := getattr(source, name)) is not None]


@functools.cache
def _shared_fields(descriptor: Any, kind: type) -> list[tuple[str, Any]]:
    """Empty unless the class stands for the message. A subclass, such as a download, may have more fields."""
    if not dataclasses.is_dataclass(kind) or all(base.__name__ != descriptor.name for base in kind.__mro__):
        return []
    known = descriptor.fields_by_name
    return [(field.name, known[field.name]) for field in dataclasses.fields(kind) if field.name in known]


def set_field(message: Any, descriptor: Any, value: Any, path: str) -> None:
    """Sets any field but a column, whole."""
    try:
        if descriptor.message_type is not None:
            _set_message(getattr(message, descriptor.name), descriptor, value, path)
        elif is_repeated(descriptor):
            getattr(message, descriptor.name).extend(value)
        elif descriptor.enum_type is not None:
            setattr(message, descriptor.name, _enum_number(descriptor.enum_type, value, path))
        else:
            setattr(message, descriptor.name, value.item() if isinstance(value, np.generic) else value)
    except InvalidArgumentError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        shown = "this list" if is_repeated(descriptor) else f"{value!r:.80}"
        raise InvalidArgumentError(f"{path} cannot be {shown}: {error}") from None


def _set_message(target: Any, descriptor: Any, value: Any, path: str) -> None:
    if not is_repeated(descriptor):
        target.SetInParent()
        _fill(target, value, path)
    elif not is_map(descriptor):
        for element in value:
            _fill(target.add(), element, path)
    elif descriptor.message_type.fields_by_name["value"].message_type is None:
        target.update(value)
    else:
        for key, element in value.items():
            _fill(target[key], element, f"{path}[{key!r}]")


def _fill(message: Any, source: object, path: str) -> None:
    for descriptor, value in _set_fields(message.DESCRIPTOR, source, path + "."):
        set_field(message, descriptor, value, f"{path}.{descriptor.name}")


def _enum_number(enum: Any, word: str, path: str) -> int:
    numbers = enum_numbers(enum)
    if word in numbers:
        return numbers[word]
    if isinstance(word, str) and word.isdecimal():
        return int(word)
    raise InvalidArgumentError(f"{path} is {word!r}, but must be one of {', '.join(list(numbers)[1:])}")
