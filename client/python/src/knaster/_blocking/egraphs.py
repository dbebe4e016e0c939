# Generated from ../_asynchronous by `tools/sdk/python stubs`. Do not edit.
"""The handle of an e-graph."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from .._columns import IdsLike, to_column
from .._data.egraph import (
    CanonicalizeResult,
    DownloadedEGraph,
    EGraph,
    EqualityResult,
    FindEquivalencesResult,
    FindRepresentativesResult,
    ListClassesResult,
    LookUpRowsResult,
)
from .._data.facts import DownloadedFacts, FactColumn, FactUpload, downloaded_facts
from .._data.info import ImageResult
from .._data.pairs import ClassPairs, PairsLike, Rewrites
from .._errors import KnasterError
from .._options import CallOptions, ChangeOptions, IdFormat, format_word
from .._transport import blocking as transport
from .._wire.decoding import decode
from .images import Image
from .rules import RuleCalls

_MOST_ROWS_TO_FETCH = 100_000
_SECONDS_TO_FETCH = 10


class EGraphImage(Image, RuleCalls):
    """A resident e-graph. A class is an id or a name, and stays valid after it is merged."""

    def download(
        self,
        *,
        with_signatures: bool = False,
        omit_names: bool = False,
        omit_rows: bool = False,
        **options: Unpack[CallOptions],
    ) -> DownloadedEGraph:
        """Rows come in upload order, and spell every class by its representative."""
        reply = self._read(
            "DownloadEGraph", options, with_signatures=with_signatures, omit_names=omit_names, omit_rows=omit_rows
        )
        return decode(DownloadedEGraph, reply, "egraph")

    def add_rows(self, additions: EGraph, **options: Unpack[ChangeOptions]) -> ImageResult:
        """Appends rows as they are. Their op names and roots continue those of the image."""
        return decode(ImageResult, self._change("AddRows", options, additions=additions))

    def canonicalize(
        self,
        merges: PairsLike | None = None,
        *,
        additions: EGraph | None = None,
        max_rounds: int | None = None,
        omit_rewrites: bool = False,
        format: IdFormat = "ids",
        **options: Unpack[ChangeOptions],
    ) -> CanonicalizeResult:
        """Adds rows, merges pairs of classes, and reaches the congruence closure."""
        reply = self._change(
            "Canonicalize",
            options,
            additions=additions,
            merges=ClassPairs._of(merges, "merges"),
            max_rounds=max_rounds,
            omit_rewrites=omit_rewrites,
            id_format=format_word(format),
        )
        return decode(CanonicalizeResult, reply)

    def find_equivalences(
        self, *, format: IdFormat = "ids", **options: Unpack[CallOptions]
    ) -> FindEquivalencesResult:
        """The classes that equal rows prove equal. It changes nothing."""
        reply = self._read("FindEquivalences", options, id_format=format_word(format))
        return decode(FindEquivalencesResult, reply)

    def apply_rewrites(self, rewrites: PairsLike, **options: Unpack[ChangeOptions]) -> ImageResult:
        """One simultaneous substitution of classes. Rows that become equal stay apart."""
        reply = self._change("ApplyRewrites", options, rewrites=Rewrites._of(rewrites, "rewrites"))
        return decode(ImageResult, reply)

    def find_representatives(
        self, classes: IdsLike, *, format: IdFormat = "ids", **options: Unpack[CallOptions]
    ) -> FindRepresentativesResult:
        reply = self._read("FindRepresentatives", options, classes=classes, id_format=format_word(format))
        return decode(FindRepresentativesResult, reply)

    def test_equality(self, pairs: PairsLike, **options: Unpack[CallOptions]) -> EqualityResult:
        """Whether each pair of classes has one representative."""
        return decode(EqualityResult, self._read("TestEquality", options, pairs=ClassPairs._of(pairs, "pairs")))

    def look_up_rows(
        self,
        op: IdsLike,
        children: IdsLike = (),
        *,
        children_len: ArrayLike = (),
        format: IdFormat = "ids",
        **options: Unpack[CallOptions],
    ) -> LookUpRowsResult:
        """Row i has `op[i]` and the next `children_len[i]` of `children`. A single row needs no `children_len`."""
        reply = self._read(
            "LookUpRows",
            options,
            op=op,
            children=children,
            children_len=to_column(children_len, np.uint32, "children_len"),
            id_format=format_word(format),
        )
        return decode(LookUpRowsResult, reply)

    def list_classes(
        self, classes: IdsLike, *, with_signatures: bool = False, **options: Unpack[CallOptions]
    ) -> ListClassesResult:
        """The rows of these classes."""
        reply = self._read("ListClasses", options, classes=classes, with_signatures=with_signatures)
        return decode(ListClassesResult, reply)

    def upload_facts(
        self,
        table: str,
        columns: Iterable[FactColumn],
        *,
        types: Sequence[str] | None = None,
        rows: int | None = None,
        **options: Unpack[ChangeOptions],
    ) -> ImageResult:
        """Adds rows to a relation, a function or a constructor: a column for each argument, and a function's value.

        A column's values give its type, which must be the declared one. Any integers are `i64`, so class ids need
        `types`, which has `i64`, `f64`, `bool`, `string`, `unit` or `class` for each column. Only a table without
        columns needs `rows`. An empty list has no type: without `types`, the table is downloaded to learn it.
        """
        upload = FactUpload(columns, rows)
        if types is None:
            types = upload.own_types()
        if types is None:
            declared = self.download_facts(table, timeout=options.get("timeout"), cancel=options.get("cancel"))
            # A constructor's download has its class as a further column.
            types = declared.types[: upload.width]
        return decode(ImageResult, self._change("UploadFacts", options, table=table, **upload.fields(types)))

    def download_facts(self, table: str, **options: Unpack[CallOptions]) -> DownloadedFacts:
        """A table's rows, subsumed ones too, as an array for each column."""
        return downloaded_facts(self._read("DownloadFacts", options, table=table))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str] | None:
        return transport.call_if_blocking(self._notebook_views)

    def _notebook_views(self) -> dict[str, str]:
        try:
            info = (self.describe(timeout=_SECONDS_TO_FETCH)).egraph
            if info and info.rows + info.literals > _MOST_ROWS_TO_FETCH:
                return {"text/plain": f"{self!r} has {info.rows} rows. Its download() draws a part of them."}
            return (self.download(timeout=_SECONDS_TO_FETCH))._repr_mimebundle_()
        except KnasterError as error:
            return {"text/plain": f"{self!r} cannot be drawn: {error}"}
