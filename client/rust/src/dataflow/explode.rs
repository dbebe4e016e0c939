use crate::Client;
use crate::image::{ImageInfo, Statistics};

record! {
    /// Fact f at block b of procedure p is node `(p * blocks_per_proc + b) * facts_per_proc + f`.
    #[derive(Default)]
    ExplodeRules into ExplodeRules {
        /// How many procedures there are.
        num_procs: u32,
        /// The same for each.
        blocks_per_proc: u32,
        /// With the zero fact, which is fact 0.
        facts_per_proc: u32,
        /// `[p, src, dst]`: passes each fact that src does not kill, and leads from the zero fact to each gen of src.
        intra_edges: Vec<[u32; 3]>,
        /// `[src_p, src_b, dst_p, dst_b]`: passes every fact.
        inter_edges: Vec<[u32; 4]>,
        /// `[p, b, f]`
        flow_gen: Vec<[u32; 3]>,
        /// `[p, b, f]`
        flow_kill: Vec<[u32; 3]>,
    }
}

impl Client {
    /// Builds the exploded supergraph.
    pub fn explode(&self, rules: ExplodeRules) -> Explode<'static> {
        Explode::new(self, request!(ExplodeRequest { rules: rules }))
    }
}

call! {
    /// See [`Client::explode`]. What it keeps is a graph.
    Explode(ExplodeRequest) -> Exploded
}

setters! {
    Explode {
        /// Gives only the counts.
        omit_csr: bool,
    }
}

keep_options!(Explode);

record! {
    /// An exploded supergraph, as CSR.
    Exploded from ExplodeResponse {
        /// Even if the CSR was omitted.
        node_count: u64,
        /// Even if the CSR was omitted.
        edge_count: u64,
        /// One more than there are nodes.
        row_ptr: Vec<u64>,
        /// Ascending within each row.
        col_idx: Vec<u32>,
        /// The graph, if the call kept it.
        kept: Option<ImageInfo>,
        /// What the call cost.
        statistics: Statistics,
    }
}
