use super::{EdgeFilter, GraphHandle, NodeSet, NodeSetFormat};
use crate::convert::FromWire;
use crate::image::{ImageInfo, Statistics};
use crate::{Ids, Result, pb};

impl GraphHandle {
    /// The targets of the edges that leave a frontier: one hop, with no visited set.
    pub fn step(&self, frontier: impl Into<NodeSet>) -> Step<'static> {
        Step::new(&self.client, request!(StepRequest { name: self.name(), frontier: frontier.into() }))
    }

    /// The nodes that the sources reach, themselves included.
    pub fn reach(&self, sources: impl Into<NodeSet>) -> Reach<'static> {
        Reach::new(&self.client, request!(ReachRequest { name: self.name(), sources: sources.into() }))
    }

    /// A shortest path from any of the sources to one target.
    pub fn find_path(&self, sources: impl Into<NodeSet>, target: impl Into<Ids>) -> FindPath<'static> {
        let request = request!(FindPathRequest { name: self.name(), sources: sources.into(), target: target.into() });
        FindPath::new(&self.client, request)
    }

    /// One search from each source. They share their passes over the graph.
    pub fn batch_reach(&self, sources: impl Into<Ids>) -> BatchReach<'static> {
        BatchReach::new(&self.client, request!(BatchReachRequest { name: self.name(), sources: sources.into() }))
    }
}

call! {
    /// See [`GraphHandle::step`]. What it keeps is a bitset in a buffer.
    Step(StepRequest) -> Stepped
}

setters! {
    Step {
        /// By default all edges pass.
        filter: EdgeFilter,
        /// Pulls when the frontier has this percentage of the nodes. By default edge counts decide.
        dense_threshold_pct: u32,
        /// How to spell the result.
        format: NodeSetFormat,
        /// ORs the targets into what the kept buffer holds, and gives the union.
        accumulate: bool,
    }
}

enumeration! {
    /// How a step was computed. Both give the same answer.
    StepMethod from StepMethod {
        /// Over the rows of the frontier.
        Push,
        /// Over the reverse adjacency of every node.
        Pull,
    }
}

record! {
    /// What [`GraphHandle::step`] gives.
    Stepped from StepResponse {
        /// The targets.
        nodes: NodeSet,
        /// In any format.
        node_count: u64,
        /// What the daemon chose.
        method: StepMethod,
        /// The buffer, if the call kept one.
        kept: Option<ImageInfo>,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}

call! {
    /// See [`GraphHandle::reach`]. What it keeps is a bitset in a buffer.
    Reach(ReachRequest) -> Reached
}

setters! {
    Reach {
        /// By default all edges pass.
        filter: EdgeFilter,
        /// Follows edges from target to source.
        backward: bool,
        /// Goes no further than this many edges.
        max_depth: u32,
        /// Fills [`Reached::depths`].
        with_depths: bool,
        /// Follows only paths on which each return matches the latest open call. They have no depths.
        matched_calls: bool,
        /// How to spell the result.
        format: NodeSetFormat,
    }
}

keep_options!(Step, Reach);

record! {
    /// What [`GraphHandle::reach`] gives.
    Reached from ReachResponse {
        /// The sources included.
        nodes: NodeSet,
        /// In any format.
        node_count: u64,
        /// One for each reached node, in ascending order of id. Sources are 0.
        depths: Vec<u32>,
        /// The largest depth reached.
        max_depth: u32,
        /// The buffer, if the call kept one.
        kept: Option<ImageInfo>,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}

call! {
    /// See [`GraphHandle::find_path`].
    FindPath(FindPathRequest) -> FoundPath
}

setters! {
    FindPath {
        /// By default all edges pass.
        filter: EdgeFilter,
    }
}

by_name_option!(FindPath);

/// What [`GraphHandle::find_path`] gives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FoundPath {
    /// From a source to the target, if there is a path.
    pub nodes: Option<Ids>,
    /// As the call saw it.
    pub image: ImageInfo,
    /// What the call cost.
    pub statistics: Statistics,
}

impl FromWire<pb::FindPathResponse> for FoundPath {
    fn from_wire(reply: pb::FindPathResponse) -> Result<Self> {
        Ok(Self {
            nodes: reply.found.then_some(Ids::from_wire(reply.nodes)?),
            image: FromWire::from_wire(reply.image)?,
            statistics: FromWire::from_wire(reply.statistics)?,
        })
    }
}

call! {
    /// See [`GraphHandle::batch_reach`].
    BatchReach(BatchReachRequest) -> BatchReached
}

setters! {
    BatchReach {
        /// By default all edges pass.
        filter: EdgeFilter,
        /// Follows edges from target to source.
        backward: bool,
        /// Goes no further than this many edges.
        max_depth: u32,
        /// Follows only paths on which each return matches the latest open call.
        matched_calls: bool,
        /// How to spell the result.
        format: NodeSetFormat,
    } into {
        /// Groups the sources: search i starts from those between offsets i and i + 1.
        source_offsets: Vec<u64>,
        /// The nodes that the reply is about, in its order; by default all.
        sinks: Ids,
    }
}

record! {
    /// What [`GraphHandle::batch_reach`] gives.
    BatchReached from BatchReachResponse {
        /// For each search, how many of the sinks it reaches.
        counts: Vec<u64>,
        /// As a list: the sinks that the first search reaches, then those of the second, and so on.
        nodes: Ids,
        /// As a bitset: for each search a row of whole words, with a bit for each sink.
        table: Vec<u32>,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}
