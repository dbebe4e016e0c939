use std::time::Duration;

use crate::convert::FromWire;
use crate::pb::image_info::Kind;
use crate::{Result, pb};

record! {
    /// How an image is kept. What is not set stays as it was through an edit. A new image is durable if the daemon has
    /// a data directory, is not pinned, and never expires. A replacement is kept like one, but stays pinned. A
    /// description leaves out what is false or 0.
    #[derive(Copy, Default, Eq)]
    Retention as Retention {
        /// Each change is on the daemon's disk before it is acknowledged.
        durable: Option<bool>,
        /// It is not moved off its device to make room.
        pinned: Option<bool>,
        /// It is deleted once no call has used it for this long. 0 means never.
        expiry_seconds: Option<u32>,
    }
}

impl Retention {
    /// Sets the field of this name.
    #[must_use]
    pub fn durable(self, durable: bool) -> Self {
        Self { durable: Some(durable), ..self }
    }

    /// Sets the field of this name.
    #[must_use]
    pub fn pinned(self, pinned: bool) -> Self {
        Self { pinned: Some(pinned), ..self }
    }

    /// Sets the field of this name.
    #[must_use]
    pub fn expiry_seconds(self, seconds: u32) -> Self {
        Self { expiry_seconds: Some(seconds), ..self }
    }
}

enumeration! {
    /// Where an image is. It comes back to a device when a call needs it.
    Residence from Residence {
        /// Ready for use.
        Device,
        /// In host memory.
        Host,
        /// In the data directory.
        Disk,
    }
}

record! {
    /// What the daemon knows about an image without reading it.
    ImageInfo from ImageInfo {
        /// Empty for an e-graph that lasted for one call.
        name: String,
        /// Every change raises it by one. A new image begins above every version that its name has had.
        version: u64,
        /// Memory held, names included.
        size_bytes: u64,
        /// How it is kept.
        retention: Retention,
        /// Where it is.
        residence: Residence,
        /// On a device: `cpu` or `cuda:N`.
        device_id: Option<String>,
        /// The version of the image of `replaced_kind`, or else 0.
        replaced_version: u64,
        /// Only from a change that put this image in the place of another: `graph`, `egraph` and so on, or `damaged`.
        replaced_kind: Option<String>,
        /// What it is.
        kind: ImageKind,
    }
}

/// The kind of an image, with its figures.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ImageKind {
    /// See [`egraph`](crate::egraph).
    EGraph(EGraphInfo),
    /// See [`graph`](crate::graph).
    Graph(GraphInfo),
    /// See [`buffer`](crate::buffer).
    Buffer(BufferInfo),
    /// See [`program`](crate::program).
    Program(ProgramInfo),
    /// See [`regions`](crate::regions).
    Regions(RegionsInfo),
    /// See [`dataflow`](crate::dataflow).
    Dataflow(DataflowInfo),
    /// One that this release does not know.
    Other,
}

impl FromWire<Option<Kind>> for ImageKind {
    fn from_wire(kind: Option<Kind>) -> Result<Self> {
        match kind {
            Some(Kind::Egraph(info)) => FromWire::from_wire(info).map(Self::EGraph),
            Some(Kind::Graph(info)) => FromWire::from_wire(info).map(Self::Graph),
            Some(Kind::Buffer(info)) => FromWire::from_wire(info).map(Self::Buffer),
            Some(Kind::Program(info)) => FromWire::from_wire(info).map(Self::Program),
            Some(Kind::Regions(info)) => FromWire::from_wire(info).map(Self::Regions),
            Some(Kind::Dataflow(info)) => FromWire::from_wire(info).map(Self::Dataflow),
            None => Ok(Self::Other),
        }
    }
}

record! {
    /// The figures of an e-graph.
    EGraphInfo from EGraphInfo {
        /// Without those of literals.
        rows: u64,
        /// Classes without rows count too, and those of literals do not.
        classes: u64,
        /// No two rows are equal.
        canonical: bool,
        /// This id and those above it are free for new classes.
        next_class_id: u64,
        /// How many ops have names.
        named_ops: u64,
        /// Numbers, strings and other values of rules.
        literals: u64,
        /// It has egglog's declarations or literals, so only rules and programs may change it.
        has_egglog_state: bool,
    }
}

record! {
    /// The figures of a graph.
    GraphInfo from GraphInfo {
        /// How many it has.
        nodes: u64,
        /// How many it has.
        edges: u64,
        /// Its edges have kinds.
        has_kinds: bool,
        /// Its edges have call sites.
        has_sites: bool,
        /// Its nodes have names.
        has_node_names: bool,
        /// Without names, what node 0 is called.
        first_node_number: u32,
    }
}

record! {
    /// The figures of a buffer.
    BufferInfo from BufferInfo {
        /// Of its contents.
        length_bytes: u64,
        /// A dispatch failed while it wrote in place. The buffer can only be replaced or deleted.
        invalid: bool,
    }
}

record! {
    /// The figures of a program.
    ProgramInfo from ProgramInfo {
        /// In its table.
        nodes: u64,
    }
}

record! {
    /// The figures of a table of regions.
    RegionsInfo from RegionsInfo {
        /// How many spans it has.
        rows: u64,
        /// How many patterns have names.
        named_patterns: u64,
    }
}

record! {
    /// The figures of a dataflow problem.
    DataflowInfo from DataflowInfo {
        /// How many it has.
        procedures: u64,
        /// Over all procedures.
        nodes: u64,
        /// Within procedures.
        edges: u64,
        /// Between procedures.
        calls: u64,
        /// Facts of every procedure.
        globals: u64,
        /// Over all procedures.
        local_facts: u64,
        /// The problem's own.
        seeds: u64,
        /// Facts travel against the edges.
        backward: bool,
        /// For a solve that does not say.
        unbalanced_returns: bool,
        /// Contexts that earlier solves have finished.
        summarized_contexts: u64,
    }
}

enumeration! {
    /// The kind of a device.
    Backend from Backend {
        /// The host's processors.
        Cpu,
        /// A GPU.
        Cuda,
    }
}

record! {
    /// What a call cost.
    Statistics from Statistics {
        /// The kind of its device.
        backend: Backend,
        /// The device's name.
        device: String,
        /// `cpu` or `cuda:N`.
        device_id: String,
        /// Waiting for the image and for a turn on the device.
        queue_time = queue_seconds: Duration,
        /// Computing, without receiving the request or sending the reply.
        run_time = run_seconds: Duration,
        /// Of kernels.
        launches: u64,
        /// How often the host waited for the device.
        host_waits: u64,
        /// Copied from the host.
        bytes_to_device: u64,
        /// Copied to the host.
        bytes_from_device: u64,
        /// Results that did not have to be computed again.
        cache_hits: u64,
        /// The reply repeats that of an earlier change with the same request id.
        replayed: bool,
        /// Images that had to come from disk, from host memory or from another device.
        images_loaded: u32,
        /// The daemon has a GPU, but began the call on the CPU, which is quicker for such data.
        chose_cpu: bool,
        /// The image outgrew the CPU, before the call or between two of its iterations.
        moved_to_gpu: bool,
        /// How often the call gave its memory up to other calls, and began again.
        restarts: u32,
    }
}

impl FromWire<pb::GetImageResponse> for ImageInfo {
    fn from_wire(reply: pb::GetImageResponse) -> Result<Self> {
        Self::from_wire(reply.image)
    }
}

impl FromWire<pb::DeleteImageResponse> for Statistics {
    fn from_wire(reply: pb::DeleteImageResponse) -> Result<Self> {
        Self::from_wire(reply.statistics)
    }
}
