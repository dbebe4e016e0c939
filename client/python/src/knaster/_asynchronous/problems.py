"""The handle of a dataflow problem."""

from typing_extensions import Unpack

from .._columns import IdsLike
from .._data.dataflow import DownloadedProblem, SolveResult
from .._data.pairs import NodeFacts, PairsLike
from .._options import CallOptions, IdFormat, SetFormat, format_word
from .._wire.decoding import decode
from .images import Image


class ProblemImage(Image):
    """A resident IFDS problem, which keeps what each solve learns about callees."""

    async def download(self, *, omit_names: bool = False, **options: Unpack[CallOptions]) -> DownloadedProblem:
        return decode(DownloadedProblem, await self._read("DownloadProblem", options, omit_names=omit_names), "problem")

    async def solve(
        self,
        seeds: PairsLike | None = None,
        *,
        nodes: IdsLike | None = None,
        unbalanced_returns: bool | None = None,
        with_zero: bool = False,
        format: SetFormat = "ids",
        explain: PairsLike | None = None,
        fold_calls: bool = False,
        witness_format: IdFormat | None = None,
        without_summaries: bool = False,
        **options: Unpack[CallOptions],
    ) -> SolveResult:
        """The facts that hold at `nodes`, or at all, and a path to each pair of `explain`.

        Pairs are (node, fact), and `seeds` replaces the problem's own. Paths have names if `format` is "names", unless
        `witness_format` says otherwise.
        """
        reply = await self._read(
            "Solve",
            options,
            seeds=NodeFacts._of(seeds, "seeds"),
            nodes=nodes,
            unbalanced_returns=unbalanced_returns,
            with_zero=with_zero,
            format=format_word(format, bitset="rows"),
            explain=NodeFacts._of(explain, "explain"),
            fold_calls=fold_calls,
            witness_format=format_word(witness_format or ("names" if format == "names" else "ids")),
            without_summaries=without_summaries,
        )
        return decode(SolveResult, reply)
