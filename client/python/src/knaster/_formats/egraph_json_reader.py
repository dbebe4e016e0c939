"""Reads the JSON of egraph-serialize as the `knaster` command does. docs/formats.md describes it."""

import gzip
import io
import json
import math
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np

from .._data.egraph import Classes, EGraph, Rows
from .._errors import InvalidArgumentError
from .._settings import StrPath

_MOST_UNPACKED_BYTES = 1 << 30


class _Number(str):
    """A number as the text spells it, since that is what counts for an id."""


class _Object(list[tuple[str, Any]]):
    """The entries of an object, in which a key may come twice."""


def read(file: StrPath | IO[str] | IO[bytes]) -> EGraph:
    if isinstance(file, (str, os.PathLike)):
        with Path(file).open("rb") as opened:
            return read(opened)
    try:
        return parse(file.read())
    except InvalidArgumentError as error:
        raise InvalidArgumentError(f"{getattr(file, 'name', 'the file')}: {error}") from None


def parse(document: str | bytes | Mapping[str, Any]) -> EGraph:
    top = _entries(_load(document) if isinstance(document, (str, bytes, bytearray)) else document, "the document")
    if all(key != "nodes" for key, _ in top):
        raise InvalidArgumentError('there is no "nodes", so this is not an e-graph')
    nodes: list[tuple[Any, Any]] = []
    root_names: list[Any] = []
    class_data: list[tuple[Any, Any]] = []
    for key, value in top:
        if key == "nodes":
            nodes += _entries(value, '"nodes"')
        elif key == "root_eclasses" and value is not None:
            root_names += _list(value, '"root_eclasses"')
        elif key == "class_data" and value is not None:
            class_data += _entries(value, '"class_data"')
    classes: dict[str, int] = {}
    ops: dict[str, int] = {}
    rows = _rows(nodes, classes, ops)
    roots = [_number_of(_name(root, "a root"), classes) for root in root_names]
    data = {_number_of(str(name), classes): _text(value) for name, value in class_data}
    texts = [data.get(eclass, "") for eclass in range(len(classes))] if data else []
    try:
        "".join([*rows.names, *ops, *classes, *texts]).encode()
    except UnicodeError:
        raise InvalidArgumentError("a string has half of a surrogate pair, which is no character") from None
    return EGraph(rows=rows, roots=roots, op_names=list(ops), classes=Classes(names=list(classes), data=texts))


def _rows(nodes: list[tuple[Any, Any]], classes: dict[str, int], ops: dict[str, int]) -> Rows:
    class_of: dict[str, int] = {}
    op, children_len, children, cost, subsumed = [], [], [], [], []
    for name, node in nodes:
        if str(name) in class_of:
            raise InvalidArgumentError(f'node "{name}" is defined twice')
        try:
            fields = dict(_entries(node, "a node"))
            class_of[str(name)] = _number_of(_name(fields.get("eclass"), '"eclass"'), classes)
            op.append(_number_of(_name(fields.get("op"), '"op"'), ops))
            own = [_name(child, "a child") for child in _list(fields.get("children"), '"children"')]
            children += own
            children_len.append(len(own))
            cost.append(_cost(fields.get("cost", 1)))
            subsumed.append(_flag(fields.get("subsumed")))
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f'node "{name}": {error}') from None
    for child in children:
        if child not in class_of:
            hint = "; children name nodes, not classes" if child in classes else ""
            raise InvalidArgumentError(f'child "{child}" is not the id of a node{hint}')
    return Rows(
        eclass=list(class_of.values()),
        op=op,
        children_len=children_len,
        children=[class_of[child] for child in children],
        cost=cost if any(value != 1 for value in cost) else (),
        subsumed=subsumed if any(subsumed) else (),
        names=list(class_of),
    )


def _unpack(packed: bytes | bytearray) -> bytes:
    """Measures first, so that a small file which unpacks without end takes no memory."""
    with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
        while file.read(1 << 20):
            if file.tell() > _MOST_UNPACKED_BYTES:
                raise InvalidArgumentError(
                    f"the gzip data unpacks to more than {_MOST_UNPACKED_BYTES >> 30} GiB, which is the limit; "
                    "if that is meant, unpack it yourself"
                )
    return gzip.decompress(packed)


def _load(content: str | bytes | bytearray) -> Any:
    try:
        if not isinstance(content, str):
            content = (_unpack(content) if content.startswith(b"\x1f\x8b") else content).decode()
        return json.loads(
            content.removeprefix("\ufeff"),
            object_pairs_hook=_Object,
            parse_int=_Number,
            parse_float=_Number,
            parse_constant=_refuse_constant,
        )
    except UnicodeError as error:
        raise InvalidArgumentError(f"the text is not UTF-8; save it as that ({error})") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidArgumentError(f"the gzip data is damaged: {error}") from None
    except RecursionError:
        raise InvalidArgumentError("the JSON is nested too deeply") from None
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos : error.pos + 20]
        found = f"at {rest!r}" if rest else "where the text ends" if error.doc.strip() else "as the text is empty"
        hint = "; EGraph.read_json takes a path" if error.doc.endswith(".json") else ""
        raise InvalidArgumentError(f"this is not valid JSON: {error}, {found}{hint}") from None


def _refuse_constant(word: str) -> NoReturn:
    raise InvalidArgumentError(f"JSON has no {word}; an infinite cost is null")


def _number_of(name: str, numbers: dict[str, int]) -> int:
    return numbers.setdefault(name, len(numbers))


def _wrong(value: object, what: str, expected: str) -> InvalidArgumentError:
    found = "missing or null" if value is None else f"{_text(value):.60}"
    return InvalidArgumentError(f"{what} is {found}, but must be {expected}")


def _entries(value: object, what: str) -> list[tuple[Any, Any]]:
    if isinstance(value, _Object):
        return value
    if isinstance(value, Mapping):
        return list(value.items())
    raise _wrong(value, what, "an object")


def _list(value: object, what: str) -> list[Any]:
    if value is None or (isinstance(value, (list, tuple)) and not isinstance(value, _Object)):
        return list(value or ())
    raise _wrong(value, what, "a list")


def _name(value: object, what: str) -> str:
    if isinstance(value, (str, int, float, np.number)) and not isinstance(value, bool):
        return str(value)
    raise _wrong(value, what, "a string")


def _cost(value: object) -> float:
    if value is None:
        return math.inf
    if isinstance(value, (_Number, int, float, np.number)) and not isinstance(value, bool):
        cost = float(value)
        if math.isfinite(cost) or (cost > 0 and not isinstance(value, _Number)):
            return cost
    raise _wrong(value, '"cost" (null for infinite)', "a finite number")


def _flag(value: object) -> bool:
    if value is None or isinstance(value, bool):
        return bool(value)
    raise _wrong(value, '"subsumed"', "true or false")


def _text(value: object) -> str:
    """JSON without spaces, in which numbers keep their spelling."""
    if isinstance(value, _Number):
        return str(value)
    if isinstance(value, (_Object, Mapping)):
        return "{" + ",".join(f"{_text(str(key))}:{_text(entry)}" for key, entry in _entries(value, "")) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_text, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
