"""Writes the package `_blocking` from `_asynchronous`, so that each call is written once and both are fully typed."""

import re
import shutil
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "src" / "knaster"
HEADER = "# Generated from ../_asynchronous by `tools/sdk/python stubs`. Do not edit.\n"
REPLACEMENTS = {
    r"\b(async|await) ": "",
    r"\bAsyncIterator\b": "Iterator",
    r"\bAsyncGenerator\[(\w+), None\]": r"Generator[\1, None, None]",
    r"\bAsyncGenerator\b": "Generator",
    r"\b__a(enter|exit)__\b": r"__\1__",
    r"\basynchronous as transport\b": "blocking as transport",
}


def main() -> None:
    folder = PACKAGE / "_blocking"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for source in (PACKAGE / "_asynchronous").glob("*.py"):
        text = source.read_text(encoding="utf-8")
        for pattern, replacement in REPLACEMENTS.items():
            text = re.sub(pattern, replacement, text)
        (folder / source.name).write_text(HEADER + text, encoding="utf-8")


if __name__ == "__main__":
    main()
