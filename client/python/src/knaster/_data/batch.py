"""Many small problems for one call, and the result of each."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from .._errors import InvalidArgumentError, KnasterError, error_numbered
from .._wire.decoding import decode
from .._wire.joining import Reply, entry_as_reply
from .extraction import Extraction, with_packed_costs
from .info import ImageResult
from .rules import Facts, Pattern, TermsLike, to_pattern, to_terms
from .saturation import LIMITS, SaturationSummary
from .terms import Term


@dataclass(frozen=True)
class BatchProblem:
    """Terms with a goal or limits of their own. Each limit that is set replaces the batch's."""

    terms: TermsLike = ()
    _: KW_ONLY
    until: Facts | Pattern | None = None
    max_rows: int | None = None
    max_memory_bytes: int | None = None
    max_seconds: float | None = None
    max_iterations: int | None = None


def problem_fields(problems: Iterable[TermsLike | BatchProblem]) -> list[dict[str, Any]]:
    if isinstance(problems, str) or not isinstance(problems, Iterable):
        raise InvalidArgumentError(f"problems must be a list, not one {type(problems).__name__}")
    fields = []
    for place, given in enumerate(problems):
        problem = given if isinstance(given, BatchProblem) else BatchProblem(given)
        try:
            terms, until = to_terms(problem.terms), None if problem.until is None else to_pattern(problem.until)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"problems[{place}]: {error}") from None
        fields.append({"terms": terms, "until": until, "limits": {name: getattr(problem, name) for name in LIMITS}})
    return fields


@dataclass(kw_only=True, eq=False)
class BatchResult:
    """Has either an error, or a summary and an extraction."""

    error: KnasterError | None
    summary: SaturationSummary | None
    extraction: Extraction | None

    @property
    def best(self) -> Term:
        """The cheapest term that equals the problem's first. Raises the problem's error, if it has one."""
        if self.extraction is None:
            assert self.error is not None
            raise self.error
        return self.extraction.best


@dataclass(kw_only=True, eq=False)
class SaturateBatchResult(ImageResult):
    """Indexing and iterating give the result of each problem, in their order."""

    results: list[BatchResult] = field(repr=False)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, place: int) -> BatchResult:
        return self.results[place]

    def __iter__(self) -> Iterator[BatchResult]:
        return iter(self.results)


def batch_result(reply: Reply) -> SaturateBatchResult:
    return decode(SaturateBatchResult, reply, results=[_result_of(entry) for entry in reply.message.results])


def _result_of(entry: Any) -> BatchResult:
    if entry.error_code:
        return BatchResult(error=error_numbered(entry.error_code, entry.error_message), summary=None, extraction=None)
    # An extraction without roots may be left out.
    entry.extraction.SetInParent()
    return decode(BatchResult, with_packed_costs(entry_as_reply(entry)), error=None)
