"""The kinds of target, and how each is judged."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness import units
from harness.results import Result


@dataclass(frozen=True)
class Verdict:
    target: str
    measured: str
    # None when the run cannot tell.
    met: bool | None


# Judges the result of a case, and may look at those of the cases before it.
Target = Callable[[Result, Mapping[str, Result]], Verdict]


def faster(factor: float, than: str | None = None, quantity: str = "seconds", theirs: str = "seconds") -> Target:
    """Against the fastest peer, unless one is named."""

    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        rival = than or "the fastest peer"
        target = f"{factor:g}x the speed of {rival}" if factor >= 1 else f"within {1 / factor:g}x of {rival}"
        peer = result.fastest_peer(than)
        if peer is None or (than is None and result.not_run):
            return Verdict(target, "a peer did not run", None)
        gain = peer.median(theirs) / result.ours.median(quantity)
        return Verdict(target, f"{units.ratio(gain)} the speed of {peer.contender}", gain >= factor)

    return judge


def faster_in_the_mean(factor: float, cases: Sequence[str]) -> Target:
    """The geometric mean of the cases' ratios to their fastest peers. It belongs to the last of them."""

    def judge(_: Result, results: Mapping[str, Result]) -> Verdict:
        target = f"{factor:g}x in the geometric mean of the row"
        ratios = []
        for name in cases:
            result = results.get(name)
            if result is None or result.errors or result.not_run or (peer := result.fastest_peer()) is None:
                return Verdict(target, f"needs {name} and its peers", None)
            ratios.append(peer.seconds / result.ours.seconds)
        mean = statistics.geometric_mean(ratios)
        return Verdict(target, units.ratio(mean), mean >= factor)

    return judge


def keeps_up(sdk: str, share: float) -> Target:
    """Another SDK's rate, against that of the C++ client."""

    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        target = f"{sdk} at {share:g} of the C++ client's rate"
        theirs = result.fastest_peer(sdk)
        if theirs is None:
            return Verdict(target, "it did not run", None)
        measured = result.ours.seconds / theirs.seconds
        return Verdict(target, f"{measured:.2f}", measured >= share)

    return judge


def leaner(factor: int, than: str | None = None) -> Target:
    """Peak RSS, against that of the fastest peer unless one is named."""

    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        target = f"1/{factor} of the memory of {than or 'the fastest peer'}"
        peer = result.fastest_peer(than)
        if peer is None or (than is None and result.not_run):
            return Verdict(target, "a peer did not run", None)
        share = result.ours.peak_rss_bytes / peer.peak_rss_bytes
        return Verdict(target, f"{share:.2f} of {peer.contender}'s", share * factor <= 1)

    return judge


def bytes_a_fact(at_most: int) -> Target:
    """The daemon's peak RSS, over the facts of the answer."""

    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        measured = result.ours.peak_rss_bytes / result.ours.median("facts")
        return Verdict(f"at most {at_most} bytes a fact", f"{measured:.1f} bytes", measured <= at_most)

    return judge


def within(seconds: float, quantity: str = "seconds") -> Target:
    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        measured = result.ours.median(quantity)
        return Verdict(f"at most {units.duration(seconds)}", units.duration(measured), measured <= seconds)

    return judge


def resident_within(seconds: float) -> Target:
    """Device time, with the result left on the device."""
    return within(seconds, "resident_seconds")


def resident_level_within(seconds: float) -> Target:
    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        measured = result.ours.median("resident_seconds") / max(result.ours.median("levels"), 1)
        return Verdict(f"at most {units.duration(seconds)} a level", units.duration(measured), measured <= seconds)

    return judge


def share_of_copy_bandwidth(denominator: int, quantity: str = "seconds") -> Target:
    """Bytes of result a second, against the bytes that a plain copy on the device writes in a second."""

    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        assert result.copy_bytes_per_second is not None
        written = result.ours.median("bytes") / result.ours.median(quantity)
        share = written / result.copy_bytes_per_second
        measured = f"{share:.2f}: {units.rate(written)} of {units.rate(result.copy_bytes_per_second)}"
        return Verdict(f"1/{denominator} of copy bandwidth", measured, share * denominator >= 1)

    return judge


def second_core_gain(factor: float) -> Target:
    def judge(result: Result, _: Mapping[str, Result]) -> Verdict:
        target = f"{factor:g}x from 1 thread to 2"
        seconds = {measurement.threads: measurement.seconds for measurement in result.knaster}
        if 1 not in seconds or 2 not in seconds:
            return Verdict(target, "needs --threads 1,2", None)
        return Verdict(target, units.ratio(seconds[1] / seconds[2]), seconds[1] / seconds[2] >= factor)

    return judge


def growth_over(base_case: str, at_most: float) -> Target:
    def judge(result: Result, earlier: Mapping[str, Result]) -> Verdict:
        target = f"time and memory grow at most {at_most:g}x"
        base = earlier.get(base_case)
        if base is None or base.errors:
            return Verdict(target, f"needs {base_case}", None)
        time = result.ours.seconds / base.ours.seconds
        # The daemon's own count, because the fixed part of its RSS would flatter the growth.
        memory = result.ours.median("device_peak_bytes") / base.ours.median("device_peak_bytes")
        return Verdict(target, f"time {units.ratio(time)}, memory {units.ratio(memory)}", max(time, memory) <= at_most)

    return judge


def memory_follows_contexts(base_case: str, slack: float) -> Target:
    """The summaries' bytes a context, against those of a case that reaches more of the same program."""

    def judge(result: Result, earlier: Mapping[str, Result]) -> Verdict:
        target = f"memory a context within {slack:g}x of {base_case}'s"
        base = earlier.get(base_case)
        if base is None or base.errors:
            return Verdict(target, f"needs {base_case}", None)
        if base.ours.median("contexts") == 0:
            return Verdict(target, f"{base_case} reached no context", None)
        memory, contexts = (result.ours.median(each) / base.ours.median(each) for each in ("summary_bytes", "contexts"))
        return Verdict(
            target, f"{memory:.3f} of the memory for {contexts:.3f} of the contexts", memory <= slack * contexts
        )

    return judge
