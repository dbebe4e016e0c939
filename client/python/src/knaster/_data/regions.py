"""Half-open spans, each within a pattern such as a chromosome."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._columns import Column
from .info import ImageInfo, ImageResult, Result


@dataclass(kw_only=True, eq=False)
class Regions:
    pattern: Column[np.uint32] = Column(np.uint32)
    start: Column[np.uint32] = Column(np.uint32)
    end: Column[np.uint32] = Column(np.uint32)
    pattern_names: list[str] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.start)


@dataclass(kw_only=True, eq=False)
class DownloadedRegions(Regions, ImageResult):
    pass


@dataclass(frozen=True, kw_only=True)
class RegionBuffers:
    """The names of three buffer images that hold the columns."""

    pattern: str
    start: str
    end: str


@dataclass(kw_only=True, eq=False)
class MergeRegionsResult(Result):
    row_count: int
    regions: Regions
    kept: ImageInfo | None


@dataclass(kw_only=True, eq=False)
class SortRegionsResult(Result):
    row_count: int
    regions: Regions
    permutation: NDArray[np.uint32]
    """With `with_permutation`: for each sorted row, its place in the input."""
    kept: ImageInfo | None


@dataclass(kw_only=True, eq=False)
class ClusterRegionsResult(Result):
    cluster_count: int
    survivor: NDArray[np.bool_]
    """True for the first row of each cluster."""
    merged_end: NDArray[np.uint32]
