"""Compares the outcomes of the two engines, and ranks the queries."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from harness import units

from cliff_search.engines import Outcome
from cliff_search.queries import Query

# Starts differ by about this much, so a shorter net time says nothing.
_NOISE_SECONDS = 0.01


@dataclass(frozen=True)
class Pair:
    """Both engines on one workload."""

    size: int
    knaster: Outcome
    egglog: Outcome

    @property
    def fault(self) -> str | None:
        for name, outcome in (("knaster", self.knaster), ("egglog", self.egglog)):
            if outcome.error:
                return f"{name} FAILED with {outcome.error}"
        if self.compared and self.knaster.answer != self.egglog.answer:
            return f"the ANSWERS DIFFER; knaster printed {' '.join(self.knaster.printed.split())}"
        return None

    @property
    def compared(self) -> bool:
        return self.knaster.answer is not None and self.egglog.answer is not None

    @property
    def has_ratio(self) -> bool:
        return not self.fault and not (self.knaster.cut_short and self.egglog.cut_short)

    @property
    def ratio(self) -> float:
        return self.egglog.seconds / self.knaster.seconds

    def net_ratio(self, start: Pair) -> float:
        return _net(self.egglog, start.egglog) / _net(self.knaster, start.knaster)


@dataclass(frozen=True)
class Finding:
    query: Query
    # By rising size. There is none after a size at which Knaster was cut short.
    pairs: Sequence[Pair]


def table(findings: Sequence[Finding], start: Pair) -> list[list[str]]:
    """A heading, and each query at the largest size that it reached, worst first. `start` ran an empty program."""
    ranked = sorted(findings, key=lambda each: each.pairs[-1].net_ratio(start) if each.pairs[-1].has_ratio else 1)
    headings = ["seed", "size", "knaster", "egglog", "ratio", "net", "growth", "egglog's", "rows", "query"]
    return [headings, *(cells(finding, start) for finding in ranked)]


def cells(finding: Finding, start: Pair) -> list[str]:
    last = finding.pairs[-1]
    ratios = ["", ""]
    if last.has_ratio:
        sign = "<" * last.knaster.cut_short + ">" * last.egglog.cut_short
        ratios = [f"{sign}{ratio:.3g}x" for ratio in (last.ratio, last.net_ratio(start))]
    return [
        str(finding.query.seed),
        str(last.size),
        *(">" * outcome.cut_short + units.duration(outcome.seconds) for outcome in (last.knaster, last.egglog)),
        *ratios,
        _growth([pair.knaster for pair in finding.pairs], start.knaster),
        _growth([pair.egglog for pair in finding.pairs], start.egglog),
        last.knaster.printed.partition("\n")[0],
        finding.query.describe(),
    ]


def summary(findings: Sequence[Finding], start: Pair) -> list[str]:
    lines = []
    if rated := [finding.pairs[-1] for finding in findings if finding.pairs[-1].has_ratio]:
        mean = statistics.geometric_mean(pair.ratio for pair in rated)
        net_ratios = [pair.net_ratio(start) for pair in rated]
        lines.append(
            f"Geometric mean of {len(rated)} queries: {units.ratio(mean)} the speed of egglog, "
            f"and {units.ratio(statistics.geometric_mean(net_ratios))} net of the starts. "
            f"Net, {sum(ratio < 1 for ratio in net_ratios)} are slower."
        )
    pairs = [pair for finding in findings for pair in finding.pairs]
    lines.append(
        f"Answers agree in {sum(pair.compared and not pair.fault for pair in pairs)} of {len(pairs)} programs. "
        f"The limit cut Knaster short in {sum(pair.knaster.cut_short for pair in pairs)}, "
        f"and egglog in {sum(pair.egglog.cut_short for pair in pairs)}."
    )
    for finding in findings:
        lines += [f"Seed {finding.query.seed}, size {pair.size}: {pair.fault}" for pair in finding.pairs if pair.fault]
    return lines


def _net(outcome: Outcome, start: Outcome) -> float:
    return max(outcome.seconds - start.seconds, _NOISE_SECONDS)


def _growth(outcomes: Sequence[Outcome], start: Outcome) -> str:
    if len(outcomes) < 2 or outcomes[-2].answer is None or outcomes[-1].error:
        return ""
    return f"{'>' * outcomes[-1].cut_short}{_net(outcomes[-1], start) / _net(outcomes[-2], start):.1f}x"
