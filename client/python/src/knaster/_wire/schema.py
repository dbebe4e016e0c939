"""Look-ups in the protos' descriptors."""

import functools
import importlib
import pkgutil
import re
from dataclasses import dataclass
from typing import Any

from google.protobuf import empty_pb2, message_factory, wrappers_pb2

from .. import v1

LENGTH_DELIMITED = 2


@dataclass(frozen=True)
class Method:
    path: str
    request: Any
    reply: Any


def message_class(descriptor: Any) -> Any:
    return message_factory.GetMessageClass(descriptor)


@functools.cache
def methods() -> dict[str, Method]:
    # These stock messages have the wire form of the health service's, whose own would clash with the stock package.
    found = {"Check": Method("/grpc.health.v1.Health/Check", empty_pb2.Empty, wrappers_pb2.Int32Value)}
    for stub in pkgutil.iter_modules(v1.__path__):
        for service in importlib.import_module(f"{v1.__name__}.{stub.name}").DESCRIPTOR.services_by_name.values():
            for rpc in service.methods:
                path = f"/{service.full_name}/{rpc.name}"
                found[rpc.name] = Method(path, message_class(rpc.input_type), message_class(rpc.output_type))
    return found


@functools.cache
def is_repeated(field: Any) -> bool:
    # Protobuf 6 brought the first, and 7 took away the second.
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED)


def is_map(field: Any) -> bool:
    return field.message_type is not None and bool(field.message_type.GetOptions().map_entry)


@functools.cache
def enum_words(enum: Any) -> dict[int, str]:
    """STOP_REASON_ROW_LIMIT is "row_limit"."""
    prefix = re.sub(r"(?<!^)(?=[A-Z])", "_", enum.name).upper() + "_"
    return {value.number: value.name.removeprefix(prefix).lower() for value in enum.values}


@functools.cache
def enum_numbers(enum: Any) -> dict[str, int]:
    return {word: number for number, word in enum_words(enum).items()}


@functools.cache
def column_paths(descriptor: Any) -> tuple[str, ...]:
    """The columns of a message and of those within it, as in `graph.targets`."""
    paths: list[str] = []
    for field in descriptor.fields:
        if field.type == field.TYPE_BYTES:
            paths.append(field.name)
        elif field.message_type is not None and not is_repeated(field):
            paths += (f"{field.name}.{path}" for path in column_paths(field.message_type))
    return tuple(paths)
