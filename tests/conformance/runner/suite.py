"""Reads the cases, and compares answers with what they expect. README.md describes the tags."""

import base64
import random
import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

CASES = Path(__file__).resolve().parents[1] / "cases"


@dataclass(frozen=True)
class Tagged:
    tag: str
    argument: Any


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    pass


def _construct(loader: _Loader, tag: str, node: Any) -> Tagged:  # noqa: ANN401
    if isinstance(node, yaml.ScalarNode):
        return Tagged(tag, int(node.value) if node.value.isdigit() else node.value)
    return Tagged(tag, loader.construct_sequence(node, deep=True))


_Loader.add_multi_constructor("!", _construct)


def load() -> Iterator[dict[str, Any]]:
    for path in sorted(CASES.glob("*.yaml")):
        for case in yaml.load(path.read_text(encoding="utf-8"), _Loader):
            yield {**case, "name": f"{path.stem}: {case['name']}"}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


_VALUES: dict[str, Callable[[Any], object]] = {
    "u32": lambda values: _base64(struct.pack(f"<{len(values)}I", *values)),
    "f32": lambda values: _base64(struct.pack(f"<{len(values)}f", *values)),
    "random_bytes": lambda count: _base64(random.Random(count).randbytes(count)),
    "range": lambda bounds: list(range(*bounds)),
    "numbered": lambda parts: [parts[0].format(i) for i in range(parts[1])],
    "times": lambda parts: parts[0] * parts[1],
    "join": lambda parts: "".join("".join(part) if isinstance(part, list) else part for part in parts),
    "kept": lambda parts: [{"name": f"b{i}", "zero_bytes": 4, "keep": f"{parts[0]}{i}"} for i in range(parts[1])],
    "stores": lambda parts: [
        {"op": "OP_LITERAL", "value": {"u32": 0}},
        *({"op": "OP_STORE", "name": parts[0], "operands": [0, 0]} for _ in range(parts[1])),
    ],
    "chain": lambda count: [{"op": "z"}, *({"op": "s", "children": [i]} for i in range(count - 1))],
}

_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "contains": lambda text, actual: isinstance(actual, str) and text in actual,
    "at_least": lambda least, actual: isinstance(actual, (int, float)) and actual >= least,
    "positive": lambda _, actual: isinstance(actual, (int, float)) and actual > 0,
    "length": lambda length, actual: isinstance(actual, (str, list)) and len(actual) == length,
    "present": lambda _, actual: bool(actual),
}


def expand(value: Any, saved: Mapping[str, Any]) -> Any:  # noqa: ANN401
    """Replaces the tags that stand for values. Those that stand for tests stay."""
    if isinstance(value, dict):
        return {key: expand(item, saved) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, saved) for item in value]
    if not isinstance(value, Tagged) or value.tag in _TESTS:
        return value
    if value.tag == "saved":
        found: Any = saved
        for key in value.argument.split("."):
            found = found[int(key) if isinstance(found, list) else key]
        return found
    return _VALUES[value.tag](expand(value.argument, saved))


def differences(expected: object, actual: object, path: str = "answer") -> Iterator[str]:
    if isinstance(expected, dict) and (actual is None or isinstance(actual, dict)):
        for key, item in expected.items():
            yield from differences(item, (actual or {}).get(key), f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        if len(expected) < 1000 or expected != actual:
            for index, (wanted, got) in enumerate(zip(expected, actual, strict=True)):
                yield from differences(wanted, got, f"{path}[{index}]")
    elif not _matches(expected, actual):
        yield f"{path} is {actual!r:.300}, not {expected!r:.300}"


def _matches(expected: object, actual: object) -> bool:
    if isinstance(expected, Tagged):
        return _TESTS[expected.tag](expected.argument, actual)
    if actual is None:
        return not expected
    return expected == actual and isinstance(expected, bool) == isinstance(actual, bool)
