use crate::Ids;

record! {
    /// A graph as CSR, with `offsets`, or as an edge list, with `sources`. A download is always CSR.
    #[derive(Default)]
    Graph as Graph {
        /// By default it follows from `offsets`, or else from `node_names`, or else from the largest id.
        node_count: Option<u64>,
        /// One more than there are nodes. They rise from 0 to the number of edges.
        offsets: Vec<u64>,
        /// One for each edge.
        sources: Vec<u32>,
        /// One for each edge.
        targets: Vec<u32>,
        /// Optional: a mask for each edge, 1 when absent.
        kinds: Vec<u32>,
        /// Optional, for each edge: k for a call at site k, -k for a return to it, and 0 for neither.
        sites: Vec<i32>,
        /// Optional: one for each node, all different.
        node_names: Vec<String>,
        /// Optional: the names of bit 0, 1, 2 and so on of a kind.
        kind_names: Vec<String>,
        /// Optional: the names of site 1, 2, 3 and so on.
        site_names: Vec<String>,
        /// Without `node_names`, node i is called i + this. Ids always begin at 0.
        first_node_number: u32,
    }
}

impl Graph {
    /// Edge i leads from `sources[i]` to `targets[i]`.
    pub fn from_edge_list(sources: impl Into<Vec<u32>>, targets: impl Into<Vec<u32>>) -> Self {
        Self { sources: sources.into(), targets: targets.into(), ..Self::default() }
    }

    /// The edges of node i lead to `targets[offsets[i]..offsets[i + 1]]`.
    pub fn from_csr(offsets: impl Into<Vec<u64>>, targets: impl Into<Vec<u32>>) -> Self {
        Self { offsets: offsets.into(), targets: targets.into(), ..Self::default() }
    }
}

/// Collects edges, each a source and a target.
impl FromIterator<(u32, u32)> for Graph {
    fn from_iter<Edges: IntoIterator<Item = (u32, u32)>>(edges: Edges) -> Self {
        let (sources, targets): (Vec<_>, Vec<_>) = edges.into_iter().unzip();
        Self::from_edge_list(sources, targets)
    }
}

record! {
    /// Edges to add to a resident graph, or to remove from it.
    #[derive(Default)]
    EdgeList into EdgeList {
        /// One for each edge.
        sources: Ids,
        /// One for each edge.
        targets: Ids,
        /// Optional, as in [`Graph`].
        kinds: Vec<u32>,
        /// Optional, as in [`Graph`].
        sites: Vec<i32>,
        /// Optional: bit i of a kind here stands for the graph's kind of name i.
        kind_names: Vec<String>,
        /// Optional: site k here stands for the graph's site of name k - 1.
        site_names: Vec<String>,
    }
}

impl EdgeList {
    /// Edge i leads from `sources[i]` to `targets[i]`.
    pub fn new(sources: impl Into<Ids>, targets: impl Into<Ids>) -> Self {
        Self { sources: sources.into(), targets: targets.into(), ..Self::default() }
    }
}

record! {
    /// Which edges a search follows. The default lets none pass.
    #[derive(Default)]
    EdgeFilter into EdgeFilter {
        /// An edge passes when its kind shares a bit with this.
        allow_mask: u32,
        /// Or has a bit of one of these names.
        allow_names: Vec<String>,
    }
}

impl EdgeFilter {
    /// Edges whose kind shares a bit with the mask.
    pub fn mask(allow_mask: u32) -> Self {
        Self { allow_mask, allow_names: Vec::new() }
    }

    /// Edges of these kinds.
    pub fn names(kinds: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allow_mask: 0, allow_names: kinds.into_iter().map(Into::into).collect() }
    }
}
