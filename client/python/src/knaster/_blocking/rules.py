# Generated from ../_asynchronous by `tools/sdk/python stubs`. Do not edit.
"""The calls that work both on a resident e-graph and on one that lasts for the call."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from typing_extensions import Unpack

from .._columns import IdsLike
from .._data.batch import BatchProblem, SaturateBatchResult, batch_result, problem_fields
from .._data.egraph import EGraph
from .._data.extraction import ExtractionOptions, ExtractResult, with_packed_costs
from .._data.rules import Facts, Pattern, Rule, TermsLike, to_pattern, to_terms
from .._data.saturation import (
    EgglogText,
    RunEgglogResult,
    SaturateResult,
    SearchResult,
    egglog_fields,
    search_result,
)
from .._options import BatchOptions, CallOptions, IdFormat, RuleOptions, format_word, limit_fields
from .._wire.decoding import decode
from .session import Call, Session


class RuleCalls:
    """On a client, these start from `egraph` or from nothing, and keep nothing. On a handle, they use its image."""

    _session: Session
    _name: str

    def saturate(
        self,
        terms: TermsLike = (),
        rules: Rule | Iterable[Rule] = (),
        *,
        rulesets: Sequence[str] = (),
        until: Facts | Pattern | None = None,
        extract: bool | ExtractionOptions | None = None,
        egraph: EGraph | None = None,
        dry_run: bool = False,
        format: IdFormat = "names",
        **options: Unpack[RuleOptions],
    ) -> SaturateResult:
        """Adds terms, and applies rules until nothing changes, the facts `until` hold, or a limit is reached.

        The terms' cheapest forms are extracted unless `extract` is False. `rulesets` names those that egglog commands
        declared, where "" is the default one. A handle's image must exist, unless `egraph` replaces it or
        `expected_version` is 0. `dry_run` leaves it as it was.
        """
        added = to_terms(terms)
        if extract is None:
            extract = bool(added.roots)
        extraction = ExtractionOptions() if extract is True else extract
        fields = {
            "terms": added,
            "rules": [rules] if isinstance(rules, Rule) else rules,
            "rulesets": rulesets,
            "until": None if until is None else to_pattern(until),
            "extract": extraction._fields() if extraction else None,
            "id_format": format_word(format),
        }
        reply = self._rule_call("Saturate", fields, egraph, dry_run, options).finish()
        return decode(SaturateResult, with_packed_costs(reply))

    def saturate_batch(
        self,
        problems: Iterable[TermsLike | BatchProblem],
        rules: Rule | Iterable[Rule] = (),
        *,
        rulesets: Sequence[str] = (),
        extract: ExtractionOptions | None = None,
        **options: Unpack[BatchOptions],
    ) -> SaturateBatchResult:
        """Saturates and extracts many small, independent problems under one set of rules, and keeps nothing.

        A problem is the terms of a `saturate`, or a `BatchProblem`. On a handle, each starts from a copy of the image.
        Limits hold for each by itself. One that fails has its error in its result; a bad rule fails the call.
        """
        fields = {
            "name": self._name,
            "problems": problem_fields(problems),
            "rules": [rules] if isinstance(rules, Rule) else rules,
            "rulesets": rulesets,
            "extract": None if extract is None else extract._fields(),
            **limit_fields(options),
        }
        return batch_result(Call(self._session, "SaturateBatch", fields, options, BatchOptions).finish())

    def run_egglog(
        self,
        program: EgglogText | Iterable[EgglogText],
        *,
        files: Mapping[str, str | PathLike[str]] | None = None,
        egraph: EGraph | None = None,
        dry_run: bool = False,
        **options: Unpack[RuleOptions],
    ) -> RunEgglogResult:
        """Runs egglog commands. A handle's image keeps their declarations, rules and globals, as in `saturate`.

        A `str` is text and a `Path` is read. `files` has what `input` commands read, by the names that they spell.
        In place of an `include`, give a list of programs.
        """
        call = self._rule_call("RunEgglog", egglog_fields(program, files or {}), egraph, dry_run, options)
        reply = call.finish()
        return decode(RunEgglogResult, reply, output=call.observer.output(), files=call.observer.files())

    def search(
        self,
        pattern: Facts | Pattern | str,
        *,
        egraph: EGraph | None = None,
        max_matches: int | None = None,
        max_memory_bytes: int | None = None,
        max_seconds: float | None = None,
        as_text: bool = False,
        **options: Unpack[CallOptions],
    ) -> SearchResult:
        """Finds the matches of facts, which may be egglog's text. `as_text` gives names and literals as text."""
        reply = self._session.read(
            "Search",
            options,
            name=self._name,
            egraph=egraph,
            pattern=None if isinstance(pattern, str) else to_pattern(pattern),
            text=pattern if isinstance(pattern, str) else None,
            max_matches=max_matches,
            limits={"max_memory_bytes": max_memory_bytes, "max_seconds": max_seconds},
            as_text=as_text,
        )
        return search_result(reply, as_text=as_text)

    def extract(
        self,
        roots: IdsLike | None = None,
        *,
        egraph: EGraph | None = None,
        model: Literal["tree", "dag"] = "tree",
        op_costs: Mapping[str, float] | Mapping[int, float] | Mapping[str | int, float] | None = None,
        variants: int = 0,
        omit_terms: bool = False,
        format: IdFormat = "names",
        **options: Unpack[CallOptions],
    ) -> ExtractResult:
        """The cheapest term of each root, by default of the e-graph's own. `ExtractionOptions` explains the rest."""
        extraction = ExtractionOptions(model=model, op_costs=op_costs, variants=variants, omit_terms=omit_terms)
        reply = self._session.read(
            "Extract",
            options,
            name=self._name,
            egraph=egraph,
            roots=roots,
            options=extraction._fields(),
            id_format=format_word(format),
        )
        return decode(ExtractResult, with_packed_costs(reply), "extraction")

    def _rule_call(
        self, rpc: str, fields: dict[str, Any], egraph: EGraph | None, dry_run: bool, options: RuleOptions
    ) -> Call:
        change = self._session.change_fields(options, changes=bool(self._name) and not dry_run)
        fields |= {
            "name": self._name,
            "change": change if any(value is not None for value in change.values()) else None,
            "egraph": egraph,
            "dry_run": dry_run,
            **limit_fields(options),
            "with_progress": options.get("on_iteration") is not None or options.get("progress") is True,
            "with_plans": options.get("with_plans"),
        }
        return Call(self._session, rpc, fields, options, RuleOptions)
