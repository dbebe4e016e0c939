"""Reads the JSON of egraph-serialize as the `knaster` command does. docs/formats.md describes it."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np

from .._data.egraph import Classes, EGraph, Rows
from .._errors import InvalidArgumentError
from .._settings import StrPath
from .compression import unpack
from .egraph_json_writer import INFINITE_COST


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
    rows, children = _rows(nodes, classes, ops)
    roots = [_number_of(_name(root, "a root"), classes) for root in root_names]
    data = {_number_of(str(name), classes): _text(value) for name, value in class_data}
    rows = replace(rows, children=_resolve(children, dict(zip(rows.names, rows.eclass.tolist(), strict=True)), classes))
    texts = [data.get(eclass, "") for eclass in range(len(classes))] if data else []
    try:
        "".join([*rows.names, *ops, *classes, *texts]).encode()
    except UnicodeError:
        raise InvalidArgumentError("a string has half of a surrogate pair, which is no character") from None
    return EGraph(rows=rows, roots=roots, op_names=list(ops), classes=Classes(names=list(classes), data=texts))


def _rows(nodes: list[tuple[Any, Any]], classes: dict[str, int], ops: dict[str, int]) -> tuple[Rows, list[Any]]:
    """The children come apart, and as they are spelled."""
    class_of: dict[str, int] = {}
    op, children_len, children, cost, subsumed = [], [], [], [], []
    for name, node in nodes:
        if str(name) in class_of:
            raise InvalidArgumentError(f'node "{name}" is defined twice')
        try:
            fields = dict(_entries(node, "a node"))
            class_of[str(name)] = _number_of(_name(fields.get("eclass"), '"eclass"'), classes)
            op.append(_number_of(_name(fields.get("op"), '"op"'), ops))
            own = _list(fields.get("children"), '"children"')
            children += own
            children_len.append(len(own))
            cost.append(_cost(fields.get("cost", 1)))
            subsumed.append(_flag(fields.get("subsumed")))
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f'node "{name}": {error}') from None
    rows = Rows(
        eclass=list(class_of.values()),
        op=op,
        children_len=children_len,
        cost=cost if any(value != 1 for value in cost) else (),
        subsumed=subsumed if any(subsumed) else (),
        names=list(class_of),
    )
    return rows, children


def _resolve(children: list[Any], class_of_node: dict[str, int], classes: dict[str, int]) -> list[int]:
    """All children are the ids of nodes, as egraph-serialize has it, or else all are those of classes."""
    ids = [child if type(child) is str else _name(child, "a child") for child in children]
    no_node = next((child for child in ids if child not in class_of_node), None)
    no_class = next((child for child in ids if child not in classes), None)
    if no_node is not None and no_class is not None:
        if no_node not in classes:
            raise InvalidArgumentError(f'child "{no_node}" is not the id of a node or of a class')
        raise InvalidArgumentError(
            f'child "{no_node}" is not the id of a node, and "{no_class}" is not that of a class; '
            "children name only nodes, or only classes"
        )
    # The ids of nodes are keys, and so strings. Numbers may therefore be meant as those of classes.
    if no_node is None and no_class is None and all(type(child) is not str for child in children):
        for child in ids:
            if class_of_node[child] != classes[child]:
                raise InvalidArgumentError(
                    f"child {child} could be a node or a class; write the ids of nodes as strings"
                )
    meaning = class_of_node if no_node is None else classes
    return [meaning[child] for child in ids]


def _load(content: str | bytes | bytearray) -> Any:
    try:
        if not isinstance(content, str):
            content = unpack(content).decode()
        return json.loads(
            content.removeprefix("\ufeff"),
            object_pairs_hook=_Object,
            parse_int=_Number,
            parse_float=_Number,
            parse_constant=_refuse_constant,
        )
    except UnicodeError as error:
        raise InvalidArgumentError(f"the text is not UTF-8; save it as that ({error})") from None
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
            return math.inf if cost == INFINITE_COST else cost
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
