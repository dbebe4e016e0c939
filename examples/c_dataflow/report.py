"""Findings as text and as SARIF 2.1.0."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from c_dataflow.findings import Finding, PathStep
from c_dataflow.program import Location

_RULES = {
    "command-injection": "Input reaches a command that is run.",
    "format-string": "Input reaches a format string.",
    "allocation-size": "Input decides the size of an allocation.",
    "copy-size": "Input decides how many bytes are written.",
    "tainted-argument": "Input reaches a sink that was named on the command line.",
    "uninitialised-read": "A variable may be read before it has a value.",
}
_BASE = "SRCROOT"


def as_text(findings: Sequence[Finding]) -> str:
    lines = []
    for finding in findings:
        lines.append(f"{_spell(finding.note.location)}: warning: {finding.note.message} [{finding.rule}]")
        for step in finding.path[:-1]:
            lines.append(
                f"{'  ' * (step.depth + 1)}{_spell(step.note.location)}: in {step.function}, {step.note.message}"
            )
    return "".join(f"{_printable(line)}\n" for line in lines)


def as_sarif(findings: Sequence[Finding]) -> dict[str, Any]:
    rules = [{"id": rule, "shortDescription": {"text": text}} for rule, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "knaster-c-dataflow", "rules": rules}},
        "originalUriBaseIds": {_BASE: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding) for finding in findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _shortened(file: Path) -> Path:
    return file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file


def _spell(location: Location) -> str:
    return f"{_shortened(location.file)}:{location.line}" + (f":{location.column}" if location.column else "")


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _result(finding: Finding) -> dict[str, Any]:
    steps = [{"location": _sarif_location(step), "nestingLevel": step.depth} for step in finding.path]
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(_RULES).index(finding.rule),
        "level": "warning",
        "message": {"text": finding.note.message},
        "locations": [_sarif_location(finding.path[-1])],
        "codeFlows": [{"threadFlows": [{"locations": steps}]}],
    }


def _sarif_location(step: PathStep) -> dict[str, Any]:
    location = step.note.location
    file = _shortened(location.file)
    artifact = {"uri": file.as_uri()} if file.is_absolute() else {"uri": quote(os.fsencode(file)), "uriBaseId": _BASE}
    region = {"startLine": location.line}
    lines = _lines_of(location.file)
    if location.column and location.line <= len(lines):
        # clang counts bytes.
        region["startColumn"] = 1 + len(lines[location.line - 1][: location.column - 1].decode("utf-8-sig", "replace"))
    return {
        "physicalLocation": {"artifactLocation": artifact, "region": region},
        "logicalLocations": [{"name": step.function, "kind": "function"}],
        "message": {"text": step.note.message},
    }


@cache
def _lines_of(file: Path) -> list[bytes]:
    # A #line directive can name a file that is not there.
    return file.read_bytes().splitlines() if file.is_file() else []
