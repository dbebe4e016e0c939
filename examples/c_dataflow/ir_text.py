"""What llvmlite has no calls for, read from the text of a module: debug information and the types of addresses."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from c_dataflow.program import Location

_SYMBOL = re.compile(r'@("[^"]*"|[-\w$.]+)')
_STRING = re.compile(r'c"[^"]*"')
_ATTRIBUTE = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_DEBUG_LOCATION = re.compile(r"!dbg (!\d+)")
_DECLARATION = re.compile(r"    #dbg_declare\(ptr (.+?), (!\d+),")
_FIELD_INDEX = re.compile(r", i32 (\d+)(?:\)|, !.*)?$")
_ADDRESS_TYPE = re.compile(r"getelementptr (?:inbounds |nuw |nusw )*\(?(%\"[^\"]*\"|%[-\w$.]+|<?\{)?")


@dataclass
class Line:
    text: str
    # The variables declared just before it: the register of each, and its metadata.
    declarations: list[tuple[str, str]] = field(default_factory=list)

    @property
    def register(self) -> str:
        return self.text.partition(" = ")[0].strip()


def _unquote(text: str) -> bytes:
    return re.sub(
        rb"\\([0-9A-F]{2}|\\)", lambda m: bytes.fromhex(m[1].decode().replace("\\", "5C")), text.strip('"').encode()
    )


def symbols_in(text: str) -> list[str]:
    return [_unquote(name).decode() for name in _SYMBOL.findall(_STRING.sub("", text))]


def field_of(address: str) -> tuple[str, int | None] | None:
    """The struct and the index that a getelementptr selects, or None if it only steps through an array."""
    kind, index = _ADDRESS_TYPE.search(address), _FIELD_INDEX.search(address)
    if kind is None or kind[1] is None or index is None or not address[: index.start()].endswith(", i32 0"):
        return None
    name = kind[1].lstrip("%").strip('"')
    return name, int(index[1]) if name.startswith("struct.") else None


class ModuleText:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._metadata = dict(line.split(" = ", 1) for line in self._lines if line.startswith("!"))
        self._files: dict[str, Path] = {}

    def globals(self) -> Iterator[str]:
        return (line for line in self._lines if line.startswith("@"))

    def definitions(self) -> Iterator[tuple[str, list[Line]]]:
        """The heading of each function with a body, and a line for each of its instructions."""
        heading, body, following = "", list[Line](), Line("")
        for text in self._lines:
            if text.startswith("define "):
                heading, body = text, []
            elif declared := _DECLARATION.match(text):
                following.declarations.append((declared[1], declared[2]))
            elif text.startswith("  ") and text[2] not in " ]":
                following.text = text
                body.append(following)
                following = Line("")
            elif text == "}":
                yield heading, body

    def location(self, line: str) -> Location | None:
        found = _DEBUG_LOCATION.search(line)
        return self._location_of(found[1]) if found else None

    def variable(self, metadata: str) -> tuple[str, Location | None, bool]:
        """Its name, its place, and whether it is a parameter."""
        attributes = self._attributes(metadata)
        return _unquote(attributes.get("name", "")).decode(), self._location_of(metadata), "arg" in attributes

    def _attributes(self, metadata: str) -> dict[str, str]:
        return dict(_ATTRIBUTE.findall(self._metadata[metadata]))

    def _location_of(self, metadata: str) -> Location | None:
        attributes = self._attributes(metadata)
        line = int(attributes.get("line", 0))
        if line == 0:
            return None
        return Location(
            self._file_of(attributes.get("file") or attributes["scope"]), line, int(attributes.get("column", 0))
        )

    def _file_of(self, metadata: str) -> Path:
        if metadata not in self._files:
            attributes = self._attributes(metadata)
            if "filename" in attributes:
                parts = (os.fsdecode(_unquote(attributes[key])) for key in ("directory", "filename"))
                self._files[metadata] = Path(*parts).resolve()
            else:
                self._files[metadata] = self._file_of(attributes.get("file") or attributes["scope"])
        return self._files[metadata]
