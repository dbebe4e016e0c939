"""Reads the JSON of egraph-serialize as the `knaster` command does. docs/formats.md describes it."""

import gzip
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


class _Number(str):
    """A number as the text spells it, since that is what counts for an id."""


class _Repeating(dict[str, Any]):
    """An object that has a key twice."""

    repeated: str


def read(file: StrPath | IO[str] | IO[bytes]) -> EGraph:
    if isinstance(file, (str, os.PathLike)):
        name, content = os.fspath(file), Path(file).read_bytes()
    else:
        name, content = getattr(file, "name", "the file"), file.read()  # type: ignore[assignment]
    try:
        return parse(content)
    except InvalidArgumentError as error:
        raise InvalidArgumentError(f"{name}: {error}") from None


def parse(document: str | bytes | Mapping[str, Any]) -> EGraph:
    top = _object(_load(document) if isinstance(document, (str, bytes, bytearray)) else document, "the document")
    if "nodes" not in top:
        raise InvalidArgumentError('there is no "nodes", so this is not an e-graph')
    nodes = _object(top["nodes"], '"nodes"')
    if isinstance(nodes, _Repeating):
        raise InvalidArgumentError(f'node "{nodes.repeated}" is defined twice')
    classes: dict[str, int] = {}
    ops: dict[str, int] = {}
    rows = _rows(nodes, classes, ops)
    roots = [_number_of(_name(root, "a root"), classes) for root in _list(top.get("root_eclasses"), '"root_eclasses"')]
    class_data = {} if top.get("class_data") is None else _object(top["class_data"], '"class_data"')
    data = {_number_of(str(name), classes): _text(value) for name, value in class_data.items()}
    texts = [data.get(eclass, "") for eclass in range(len(classes))] if data else []
    return EGraph(rows=rows, roots=roots, op_names=list(ops), classes=Classes(names=list(classes), data=texts))


def _rows(nodes: Mapping[str, Any], classes: dict[str, int], ops: dict[str, int]) -> Rows:
    class_of: dict[str, int] = {}
    op, children_len, children, cost, subsumed = [], [], [], [], []
    for name, node in nodes.items():
        try:
            _object(node, "a node")
            class_of[str(name)] = _number_of(_name(node.get("eclass"), '"eclass"'), classes)
            op.append(_number_of(_name(node.get("op"), '"op"'), ops))
            own = [_name(child, "a child") for child in _list(node.get("children"), '"children"')]
            children += own
            children_len.append(len(own))
            cost.append(_cost(node.get("cost", 1)))
            subsumed.append(_flag(node.get("subsumed")))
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


def _load(content: str | bytes | bytearray) -> Any:
    try:
        if not isinstance(content, str):
            content = (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content).decode()
        return json.loads(
            content.removeprefix("\ufeff"),
            object_pairs_hook=_noting_repeats,
            parse_int=_Number,
            parse_float=_Number,
            parse_constant=_refuse_constant,
        )
    except UnicodeError as error:
        raise InvalidArgumentError(f"the text is not UTF-8; save it as that ({error})") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidArgumentError(f"the gzip data is damaged: {error}") from None
    except (json.JSONDecodeError, RecursionError) as error:
        hint = "; EGraph.read_json takes a path" if content[-5:] == ".json" else ""
        raise InvalidArgumentError(f"this is not valid JSON: {error}{hint}") from None


def _noting_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) == len(pairs):
        return entries
    repeating = _Repeating(entries)
    firsts = [*entries, None]
    repeating.repeated = next(key for (key, _), first in zip(pairs, firsts, strict=False) if key != first)
    return repeating


def _refuse_constant(word: str) -> NoReturn:
    raise InvalidArgumentError(f"JSON has no {word}; an infinite cost is null")


def _number_of(name: str, numbers: dict[str, int]) -> int:
    return numbers.setdefault(name, len(numbers))


def _wrong(value: object, what: str, expected: str) -> InvalidArgumentError:
    found = "missing or null" if value is None else f"{_text(value):.60}"
    return InvalidArgumentError(f"{what} is {found}, but must be {expected}")


def _object(value: object, what: str) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    raise _wrong(value, what, "an object")


def _list(value: object, what: str) -> list[Any]:
    if value is None or isinstance(value, (list, tuple)):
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
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_text(str(key))}:{_text(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_text, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
