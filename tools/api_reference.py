#!/usr/bin/env python3
"""Prints docs/api-reference.md, from the protos and their comments."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
Descriptor = dict[str, Any]

# Field numbers in descriptor.proto, by which comments are addressed.
MESSAGES, ENUMS, SERVICES, SYNTAX = 4, 5, 6, 12
MEMBERS, NESTED_MESSAGES = 2, 3
ORDER = ("common", "daemon", "images", "egraph", "saturation", "extraction", "graph", "dataflow", "regions", "programs")


def link(type_name: str) -> str:
    name = type_name.removeprefix(".knaster.v1.")
    return f"[{name}](#{name.lower().replace('.', '')})"


def table(header: str, rows: list[str]) -> Iterator[str]:
    if rows:
        yield "\n".join([f"| {header} |", "| --- " * (header.count("|") + 1) + "|", *(f"| {row} |" for row in rows)])


class ProtoFile:
    def __init__(self, descriptor: Descriptor) -> None:
        self._file = descriptor
        locations = descriptor["sourceCodeInfo"]["location"]
        self._comments = {tuple(place.get("path", ())): place.get("leadingComments", "") for place in locations}

    def paragraphs(self) -> Iterator[str]:
        yield f"## {Path(self._file['name']).name}"
        yield self._prose(SYNTAX)
        for index, service in enumerate(self._file.get("service", ())):
            yield from self._service(service, (SERVICES, index))
        for index, message in enumerate(self._file.get("messageType", ())):
            yield from self._message(message, message["name"], (MESSAGES, index))
        for index, enum in enumerate(self._file.get("enumType", ())):
            yield from (f"### {enum['name']}", self._prose(ENUMS, index))
            values = enumerate(enum["value"])
            rows = [f"`{value['name']}` | {self._cell(ENUMS, index, MEMBERS, place)}" for place, value in values]
            yield from table("Value | Notes", rows)

    def _service(self, service: Descriptor, path: tuple[int, ...]) -> Iterator[str]:
        yield from (f"### {service['name']}", self._prose(*path))
        rows = [
            f"`{call['name']}` | {'stream' if call.get('clientStreaming') else 'unary'} | {link(call['inputType'])} | "
            f"{link(call['outputType'])} | {self._cell(*path, MEMBERS, index)}"
            for index, call in enumerate(service["method"])
        ]
        yield from table("Call | Kind | Takes | Gives | Notes", rows)

    def _message(self, message: Descriptor, name: str, path: tuple[int, ...]) -> Iterator[str]:
        yield from (f"### {name}", self._prose(*path))
        rows = [
            f"`{field['name']}` | {self._type(field, message)} | {self._cell(*path, MEMBERS, index)}"
            for index, field in enumerate(message.get("field", ()))
        ]
        yield from table("Field | Type | Notes", rows)
        for index, nested in enumerate(message.get("nestedType", ())):
            if not nested.get("options", {}).get("mapEntry"):
                yield from self._message(nested, f"{name}.{nested['name']}", (*path, NESTED_MESSAGES, index))

    def _type(self, field: Descriptor, message: Descriptor) -> str:
        for entry in message.get("nestedType", ()):
            if entry.get("options", {}).get("mapEntry") and field.get("typeName", "").endswith(f".{entry['name']}"):
                return "map of " + " to ".join(self._type(side, entry) for side in entry["field"])
        name: str = link(field["typeName"]) if "typeName" in field else field["type"].removeprefix("TYPE_").lower()
        if field.get("proto3Optional"):
            return f"optional {name}"
        if "oneofIndex" in field:
            return f"{name}, one of `{message['oneofDecl'][field['oneofIndex']]['name']}`"
        return f"repeated {name}" if field["label"] == "LABEL_REPEATED" else name

    def _prose(self, *path: int) -> str:
        return "\n".join(line.removeprefix(" ") for line in self._comments.get(path, "").splitlines())

    def _cell(self, *path: int) -> str:
        return " ".join(self._prose(*path).split()).replace("|", "\\|")


def main() -> None:
    image = json.loads(subprocess.check_output(["buf", "build", "--output", "-#format=json"], cwd=ROOT))
    files = [file for file in image["file"] if file["package"] == "knaster.v1"]
    files.sort(key=lambda file: ORDER.index(Path(file["name"]).stem))
    paragraphs = [
        "# API reference",
        "`tools/stubs` generates this page from [the protos](../proto/knaster/v1), package `knaster.v1`.\n"
        "[The gRPC API](api.md) explains images, streams and errors.",
        *(paragraph for file in files for paragraph in ProtoFile(file).paragraphs()),
    ]
    print("\n\n".join(filter(None, paragraphs)))


if __name__ == "__main__":
    main()
