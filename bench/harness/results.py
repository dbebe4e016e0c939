"""What a run has measured."""

from __future__ import annotations

from dataclasses import dataclass, field

from harness.measurement import Measurement


@dataclass
class Result:
    """The measurements of one case."""

    # One for each thread count, in rising order.
    knaster: list[Measurement] = field(default_factory=list)
    # Each peer at each thread count that was tried.
    peers: list[Measurement] = field(default_factory=list)
    # Why, by the peer's name.
    not_run: dict[str, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    copy_bytes_per_second: float | None = None
    # By harness.floors.
    floor_seconds: float | None = None
    # Lines to print below the table.
    details: list[str] = field(default_factory=list)

    @property
    def ours(self) -> Measurement:
        """Targets are judged at the highest thread count."""
        return self.knaster[-1]

    def fastest_peer(self, named: str | None = None) -> Measurement | None:
        candidates = [peer for peer in self.peers if named in (None, peer.contender)]
        return min(candidates, key=lambda peer: peer.seconds, default=None)
