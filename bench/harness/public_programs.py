"""Workloads from egglog's own test suite, which is not part of this repository."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class PublicProgram:
    # Run after the program, untimed. The answer is what it prints.
    question: str
    answer_crc: int


def _all_sizes(crc: int) -> PublicProgram:
    return PublicProgram("(print-size)", crc)


# By their names in the suite. The answers are those of egglog 3.0.0.
PUBLIC_PROGRAMS = {
    "math-microbenchmark.egg": PublicProgram("(print-size Add) (print-size Mul)", zlib.crc32(b"641743\n345075\n")),
    "llama.egg": _all_sizes(0x96396D07),
    "paged_llama.egg": _all_sizes(0xA5951AFF),
    "luminal-llama.egg": _all_sizes(0x7B84D295),
    "qwen.egg": _all_sizes(0x243D08A6),
    "whisper.egg": _all_sizes(0xC4D200D8),
}


def source_of(name: str, data: Path) -> Path:
    return data / "egglog/tests" / name


def write_workload(name: str, data: Path, folder: Path) -> None:
    """Included files are pasted in, so that no contender reads a file while it is timed."""
    suite = data / "egglog"
    text = source_of(name, data).read_text()
    text = re.sub(r'^\(include "(.*)"\)', lambda match: (suite / match[1]).read_text(), text, flags=re.MULTILINE)
    (folder / "program.egg").write_text(text)
    (folder / "question.egg").write_text(PUBLIC_PROGRAMS[name].question)
    (folder / "expected").write_text(f"{PUBLIC_PROGRAMS[name].answer_crc:08x}\n")
