"""The calls on regions, and their handle."""

from typing import Any, TypeAlias

from typing_extensions import Unpack

from .._data.named import Named, name_of
from .._data.regions import (
    ClusterRegionsResult,
    DownloadedRegions,
    MergeRegionsResult,
    RegionBuffers,
    Regions,
    SortRegionsResult,
)
from .._options import CallOptions, ChangeOptions
from .._wire.decoding import decode
from .images import Image
from .session import Session

RegionSource: TypeAlias = Regions | RegionBuffers | Named | str
"""Regions, three buffers that hold them, or the handle or the name of an image of them."""


class RegionCalls:
    """`keep` makes a result an image of regions."""

    def __init__(self, session: Session) -> None:
        self._session = session

    async def sort_regions(
        self,
        source: RegionSource,
        *,
        with_permutation: bool = False,
        omit_regions: bool = False,
        keep: str | None = None,
        **options: Unpack[ChangeOptions],
    ) -> SortRegionsResult:
        """Stable, by pattern, start and end."""
        fields = {"source": _source(source), "with_permutation": with_permutation, "omit_regions": omit_regions}
        return decode(SortRegionsResult, await self._session.read_and_keep("SortRegions", keep, options, **fields))

    async def cluster_regions(self, source: RegionSource, **options: Unpack[CallOptions]) -> ClusterRegionsResult:
        """Finds the first row of each run of spans that overlap or touch. The rows must be sorted."""
        return decode(ClusterRegionsResult, await self._session.read("ClusterRegions", options, source=_source(source)))

    async def merge_regions(
        self,
        source: RegionSource,
        *,
        omit_regions: bool = False,
        keep: str | None = None,
        **options: Unpack[ChangeOptions],
    ) -> MergeRegionsResult:
        """Sorts, and gives one span for each cluster."""
        fields = {"source": _source(source), "omit_regions": omit_regions}
        return decode(MergeRegionsResult, await self._session.read_and_keep("MergeRegions", keep, options, **fields))


class RegionsImage(Image):
    """Resident regions. The calls are those of the client."""

    async def download(self, **options: Unpack[CallOptions]) -> DownloadedRegions:
        return decode(DownloadedRegions, await self._read("DownloadRegions", options), "regions")

    async def sort(
        self,
        *,
        with_permutation: bool = False,
        omit_regions: bool = False,
        keep: str | None = None,
        **options: Unpack[ChangeOptions],
    ) -> SortRegionsResult:
        """The image stays as it is, unless `keep` names it."""
        return await RegionCalls(self._session).sort_regions(
            self, with_permutation=with_permutation, omit_regions=omit_regions, keep=keep, **options
        )

    async def cluster(self, **options: Unpack[CallOptions]) -> ClusterRegionsResult:
        return await RegionCalls(self._session).cluster_regions(self, **options)

    async def merge(
        self, *, omit_regions: bool = False, keep: str | None = None, **options: Unpack[ChangeOptions]
    ) -> MergeRegionsResult:
        """The image stays as it is, unless `keep` names it."""
        return await RegionCalls(self._session).merge_regions(self, omit_regions=omit_regions, keep=keep, **options)


def _source(source: RegionSource) -> dict[str, Any]:
    if isinstance(source, Regions):
        return {"regions": source}
    return {"buffers": source} if isinstance(source, RegionBuffers) else {"image": name_of(source, "regions")}
