//! Half-open spans, each within a pattern such as a chromosome or a scanner's rule.

use crate::call::new_change;
use crate::convert::IntoWire;
use crate::image::{ImageInfo, Statistics};
use crate::{Client, pb};

record! {
    /// Spans, one entry of each column a row.
    #[derive(Default)]
    Regions as Regions {
        /// What the span lies within.
        pattern: Vec<u32>,
        /// Its first position.
        start: Vec<u32>,
        /// One past its last.
        end: Vec<u32>,
        /// Optional: the names of patterns 0, 1, 2 and so on. They do not affect the order.
        pattern_names: Vec<String>,
    }
}

impl Regions {
    /// The columns have one length.
    pub fn new(pattern: impl Into<Vec<u32>>, start: impl Into<Vec<u32>>, end: impl Into<Vec<u32>>) -> Self {
        Self { pattern: pattern.into(), start: start.into(), end: end.into(), pattern_names: Vec::new() }
    }
}

/// Where a call finds its spans. [`Regions`] and a handle convert to it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum RegionSource {
    /// In the request.
    Regions(Regions),
    /// In the image of this name.
    Image(String),
    /// In three buffer images, such as a program's outputs.
    Buffers {
        /// The name of the buffer with this column.
        pattern: String,
        /// The name of the buffer with this column.
        start: String,
        /// The name of the buffer with this column.
        end: String,
    },
}

impl From<Regions> for RegionSource {
    fn from(regions: Regions) -> Self {
        Self::Regions(regions)
    }
}

impl From<&RegionsHandle> for RegionSource {
    fn from(handle: &RegionsHandle) -> Self {
        Self::Image(handle.name().to_owned())
    }
}

impl IntoWire<Option<pb::RegionSource>> for RegionSource {
    fn into_wire(self) -> Option<pb::RegionSource> {
        Some(match self {
            Self::Regions(regions) => request!(RegionSource { regions: regions }),
            Self::Image(name) => request!(RegionSource { image: name }),
            Self::Buffers { pattern, start, end } => {
                pb::RegionSource { buffers: Some(pb::RegionBuffers { pattern, start, end }), ..Default::default() }
            }
        })
    }
}

handle! {
    /// A handle of a table of regions.
    RegionsHandle, regions
}

impl Client {
    /// Makes or replaces a table of regions.
    pub fn upload_regions(&self, name: impl Into<String>, regions: Regions) -> UploadRegions<'static> {
        let request = request!(UploadRegionsRequest { name: name.into(), change: new_change(), regions: regions });
        UploadRegions::new(self, request)
    }

    /// A stable sort by pattern, start and end.
    pub fn sort_regions(&self, source: impl Into<RegionSource>) -> SortRegions<'static> {
        SortRegions::new(self, request!(SortRegionsRequest { source: source.into() }))
    }

    /// Finds the first row of each run of spans that overlap or touch. The rows must be sorted by pattern and start.
    pub fn cluster_regions(&self, source: impl Into<RegionSource>) -> ClusterRegions<'static> {
        ClusterRegions::new(self, request!(ClusterRegionsRequest { source: source.into() }))
    }

    /// Sorts, and gives one span for each cluster.
    pub fn merge_regions(&self, source: impl Into<RegionSource>) -> MergeRegions<'static> {
        MergeRegions::new(self, request!(MergeRegionsRequest { source: source.into() }))
    }
}

impl RegionsHandle {
    /// The spans.
    pub fn download(&self) -> DownloadRegions<'static> {
        DownloadRegions::new(&self.client, request!(DownloadRegionsRequest { name: self.name() }))
    }

    /// [`Client::sort_regions`] of this image, which stays as it is.
    pub fn sort(&self) -> SortRegions<'static> {
        self.client.sort_regions(self)
    }

    /// [`Client::cluster_regions`] of this image.
    pub fn cluster(&self) -> ClusterRegions<'static> {
        self.client.cluster_regions(self)
    }

    /// [`Client::merge_regions`] of this image, which stays as it is.
    pub fn merge(&self) -> MergeRegions<'static> {
        self.client.merge_regions(self)
    }
}

upload_call! {
    /// See [`Client::upload_regions`].
    UploadRegions(UploadRegionsRequest) -> RegionsHandle
}

download_call! {
    /// See [`RegionsHandle::download`].
    DownloadRegions(DownloadRegionsRequest) -> regions: Regions
}

call! {
    /// See [`Client::sort_regions`].
    SortRegions(SortRegionsRequest) -> Sorted
}

setters! {
    SortRegions {
        /// Fills [`Sorted::permutation`].
        with_permutation: bool,
        /// Leaves the spans out of the reply.
        omit_regions: bool,
    }
}

record! {
    /// What [`Client::sort_regions`] gives.
    Sorted from SortRegionsResponse {
        /// In order.
        regions: Regions,
        /// Even if they were omitted.
        row_count: u64,
        /// For each sorted row, its place in the input.
        permutation: Vec<u32>,
        /// The image, if the call kept one.
        kept: Option<ImageInfo>,
        /// What the call cost.
        statistics: Statistics,
    }
}

call! {
    /// See [`Client::cluster_regions`].
    ClusterRegions(ClusterRegionsRequest) -> Clusters
}

record! {
    /// What [`Client::cluster_regions`] gives.
    Clusters from ClusterRegionsResponse {
        /// How many rows survive.
        cluster_count: u64,
        /// For each row: no earlier row of its pattern has an end at or past its start.
        survivor: Vec<bool>,
        /// For a survivor, the largest end of its cluster. For another row, its own end.
        merged_end: Vec<u32>,
        /// What the call cost.
        statistics: Statistics,
    }
}

call! {
    /// See [`Client::merge_regions`].
    MergeRegions(MergeRegionsRequest) -> Merged
}

setters! {
    MergeRegions {
        /// Leaves the spans out of the reply.
        omit_regions: bool,
    }
}

record! {
    /// What [`Client::merge_regions`] gives.
    Merged from MergeRegionsResponse {
        /// One span for each cluster, in order.
        regions: Regions,
        /// Even if they were omitted.
        row_count: u64,
        /// The image, if the call kept one.
        kept: Option<ImageInfo>,
        /// What the call cost.
        statistics: Statistics,
    }
}

keep_options!(SortRegions, MergeRegions);
