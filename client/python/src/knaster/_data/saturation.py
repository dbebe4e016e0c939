"""What the calls that run rules take and give. docs/saturation.md defines the iterations."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._columns import Ids
from .._errors import DataLossError, InvalidArgumentError, NotFoundError
from .._wire.decoding import column, decode
from .._wire.joining import Reply
from .extraction import Extraction
from .info import ImageResult
from .terms import Term

LIMITS = ("max_rows", "max_memory_bytes", "max_seconds", "max_iterations")


@dataclass(frozen=True, kw_only=True)
class BackOff:
    """A rule with more than `match_limit` new matches sits out `ban_length` iterations. Each ban doubles both."""

    match_limit: int | None = None
    ban_length: int | None = None


@dataclass(frozen=True, kw_only=True)
class ProgramOutput:
    """A piece of what a program prints."""

    text: str
    file: str
    """Empty for standard output. Otherwise the file that the program names, which the SDK never writes."""
    replace: bool
    """The file is to be emptied first."""


@dataclass(frozen=True, kw_only=True)
class PlanStep:
    """A part of a query: how many rows or partial matches it tried, and how many it let through."""

    text: str
    """The fact or the term as the rule spells it, or `list N` for what an earlier pass has made."""
    way: str
    """`scan`, `index`, `fewest`, `look_up`, `exists`, `look_ahead`, `test` or `empty`."""
    only_new: bool
    """It takes only the rows that are new to the rule."""
    candidates: int
    passed: int


@dataclass(frozen=True, kw_only=True)
class PlanPass:
    """One run through some steps of a rule's query."""

    steps: list[PlanStep]
    list: int
    """From 1, the list that it makes for later passes. 0 if it finds the rule's matches."""
    given_up: bool
    """It cost too much, and another plan took over."""


@dataclass(frozen=True, kw_only=True)
class RuleProgress:
    name: str
    matches: int
    seconds: float
    banned: bool
    plan: list[PlanPass]
    """Only `with_plans`. A rule that had nothing new to look at may have none."""


@dataclass(frozen=True, kw_only=True)
class IterationProgress:
    """An iteration that has ended, or for a slow reader the sum of several."""

    iteration: int
    rows: int
    classes: int
    seconds: float
    match_seconds: float
    rebuild_seconds: float
    ruleset: str
    rules: list[RuleProgress]


@dataclass(frozen=True, kw_only=True)
class SaturationSummary:
    stop_reason: str
    """`completed`, `saturated`, `goal`, `row_limit`, `memory_limit`, `time_limit` or `iteration_limit`."""
    iterations: int
    rows: int
    classes: int
    stopped_at: str


@dataclass(frozen=True)
class EgglogSource:
    """Whole egglog commands, with the place that messages give for them."""

    text: str
    file: str = "program"
    line: int = 1
    column: int = 1


EgglogText: TypeAlias = str | PathLike[str] | EgglogSource
"""Commands, or a `Path` of a file of them."""


def egglog_fields(
    program: EgglogText | Iterable[EgglogText], files: Mapping[str, str | PathLike[str]]
) -> dict[str, Any]:
    """All text travels in the column `data`, which may be cut anywhere."""
    data: list[memoryview] = []

    def place(text: str) -> int:
        try:
            data.append(memoryview(text.encode()))
        except UnicodeError as error:
            raise InvalidArgumentError(f"the text is not valid Unicode: {error}") from None
        return len(data[-1])

    sources = []
    for source in [program] if isinstance(program, (str, bytes, PathLike, EgglogSource)) else program:
        if not isinstance(source, EgglogSource):
            source = EgglogSource(_text(source), str(source) if isinstance(source, PathLike) else "program")
        sources.append({**vars(source), "text": None, "inline_bytes": place(source.text)})
    inputs = [{"name": name, "inline_bytes": place(_text(content))} for name, content in files.items()]
    return {"sources": sources, "files": inputs, "data": data}


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, PathLike):
        raise InvalidArgumentError(f"egglog's text is a str or a Path, not {type(content).__name__}")
    try:
        return Path(content).read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InvalidArgumentError(f"{content} is not UTF-8: {error}") from None


@dataclass(kw_only=True, eq=False)
class RunEgglogResult(ImageResult):
    summary: SaturationSummary
    output: str
    """What the program printed."""
    files: dict[str, str]
    """What it wrote to each file that it names."""


@dataclass(kw_only=True, eq=False)
class SaturateResult(ImageResult):
    summary: SaturationSummary
    classes: Ids
    """The class of each term, at the end."""
    extraction: Extraction | None

    @property
    def best(self) -> Term:
        """The cheapest term that equals the first one given."""
        if self.extraction is None:
            raise NotFoundError("nothing was extracted; give terms, or extract=True")
        return self.extraction.best


@dataclass(frozen=True, kw_only=True)
class MatchColumn:
    name: str
    """A variable's name, or empty for the value of a fact."""
    type: str
    """`class`, `unit`, `bool`, `i64`, `f64` or `string`."""
    sort: str


@dataclass(kw_only=True, eq=False)
class SearchResult(ImageResult):
    """`result["x"]` is the array of a variable's values, and iterating gives a dict of variables for each match."""

    columns: list[MatchColumn]
    matches: int
    stop_reason: str
    """`completed`, `match_limit`, `memory_limit` or `time_limit`."""
    arrays: list[NDArray[Any]] = field(repr=False)
    """For each column, its value in each match. A class is its id, and unit is None."""

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        """For each match, its value in each column."""
        return list(zip(*(array.tolist() for array in self.arrays), strict=True)) if self.arrays else [()] * len(self)

    def __len__(self) -> int:
        return self.matches

    def __getitem__(self, variable: str | Term) -> NDArray[Any]:
        name = variable.op if isinstance(variable, Term) else variable
        for heading, array in zip(self.columns, self.arrays, strict=True):
            if heading.name == name:
                return array
        raise KeyError(name)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in self.rows:
            yield {heading.name: value for heading, value in zip(self.columns, row, strict=True) if heading.name}


def search_result(reply: Reply, *, as_text: bool) -> SearchResult:
    result = decode(SearchResult, reply, arrays=[])
    cells = np.array(reply.message.texts[:], dtype=object) if as_text else column(reply.columns, "values", np.uint64)
    if cells.size != result.matches * len(result.columns):
        raise DataLossError(f"the reply has {cells.size} values for {result.matches} matches")
    strings = np.array(reply.message.strings[:], dtype=object)
    for place, heading in enumerate(result.columns):
        values = cells[place :: len(result.columns)].copy()
        result.arrays.append(values if as_text else typed_values(values, heading.type, strings))
    return result


def typed_values(bits: NDArray[Any], kind: str, strings: NDArray[Any]) -> NDArray[Any]:
    """A column of 8 bytes a value, as an array of its own type."""
    match kind:
        case "class" | "bool":
            return bits.astype(np.uint32 if kind == "class" else np.bool_)
        case "i64" | "f64":
            return bits.view(np.int64 if kind == "i64" else np.float64)
        case "string":
            return strings.take(bits.astype(np.intp))
        case "unit":
            return np.full(len(bits), None)
    return bits
