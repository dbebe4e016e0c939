//! Runs [programs](crate::program) over named buffers.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::buffer::Data;
use crate::call::new_request_id;
use crate::convert::{FromWire, IntoWire, concatenate};
use crate::image::{ImageInfo, Retention, Statistics};
use crate::pb::dispatch_buffer::Source;
use crate::program::{ProgramSource, Scalar};
use crate::{Client, Error, Result, pb};

/// One run of a program.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Step(pb::DispatchStep);

impl Step {
    /// Each buffer that the program declares is bound to the dispatch's of the same name.
    pub fn new(program: impl Into<ProgramSource>) -> Self {
        Self(request!(DispatchStep { program: program.into() }))
    }

    /// Binds a buffer that the program declares to one of the dispatch's with another name.
    pub fn bind(mut self, declared: impl Into<String>, buffer: impl Into<String>) -> Self {
        self.0.bindings.insert(declared.into(), buffer.into());
        self
    }

    /// Gives a parameter its value, which must have exactly its type.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<Scalar>) -> Self {
        self.0.parameters.insert(name.into(), value.into().into_wire());
        self
    }

    /// In workgroups. By default, as many along x as give each element of the first output an invocation.
    pub fn grid(mut self, grid: [u32; 3]) -> Self {
        self.0.grid = grid.into_wire();
        self
    }

    /// What a kept program writes is not known.
    fn may_write(&self, buffer: &str) -> bool {
        let Some(program) = self.0.program.as_ref().and_then(|source| source.definition.as_ref()) else { return true };
        program.buffers.iter().any(|declared| {
            matches!(declared.access(), pb::Access::WriteOnly | pb::Access::ReadWrite)
                && self.0.bindings.get(&declared.name).unwrap_or(&declared.name) == buffer
        })
    }
}

/// Memory that the steps of one dispatch share.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Buffer {
    wire: pb::DispatchBuffer,
    inline: Option<Bytes>,
}

impl Buffer {
    fn new(name: String, source: Source) -> Self {
        Self { wire: pb::DispatchBuffer { name, source: Some(source), ..Default::default() }, inline: None }
    }

    /// It starts as this data.
    pub fn inline(name: impl Into<String>, data: impl Into<Data>) -> Self {
        let data = Bytes::from(data.into());
        let source = Source::InlineBytes(data.len() as u64);
        Self { inline: Some(data), ..Self::new(name.into(), source) }
    }

    /// It starts as this many zero bytes.
    pub fn zeros(name: impl Into<String>, bytes: u64) -> Self {
        Self::new(name.into(), Source::ZeroBytes(bytes))
    }

    /// A buffer image. If a step writes to it, and it is not kept elsewhere, the image gets a new version.
    pub fn resident(name: impl Into<String>, image: impl Into<String>) -> Self {
        Self::new(name.into(), Source::Resident(image.into()))
    }

    /// A column of a graph, an e-graph or regions, such as `targets`. It can only be read.
    pub fn column(name: impl Into<String>, image: impl Into<String>, column: impl Into<String>) -> Self {
        Self::new(name.into(), Source::Column(pb::ImageColumn { image: image.into(), column: column.into() }))
    }

    /// Sends the final contents back.
    pub fn download(mut self, download: bool) -> Self {
        self.wire.download = download;
        self
    }

    /// Makes the final contents the buffer image of this name, in place of a buffer that has it.
    pub fn keep(mut self, image: impl Into<String>) -> Self {
        self.wire.keep = image.into();
        self
    }

    /// Of the image that this buffer changes. 0 means that it must not exist.
    pub fn expected_version(mut self, version: u64) -> Self {
        self.wire.expected_version = Some(version);
        self
    }

    /// Of the image that this buffer changes.
    pub fn retention(mut self, retention: Retention) -> Self {
        self.wire.retention = retention.into_wire();
        self
    }

    /// Lets [`keep`](Self::keep) take the place of an image of another kind.
    pub fn replace(mut self, replace: bool) -> Self {
        self.wire.replace = replace;
        self
    }
}

impl Client {
    /// Runs the steps in turn. A dispatch that fails leaves every image as it was, unless it is `in_place`.
    pub fn dispatch(
        &self,
        steps: impl IntoIterator<Item = Step>,
        buffers: impl IntoIterator<Item = Buffer>,
    ) -> Dispatch<'static> {
        let (buffers, inline): (Vec<_>, Vec<_>) =
            buffers.into_iter().map(|buffer| (buffer.wire, buffer.inline)).unzip();
        let steps = Vec::from_iter(steps);
        let may_change = buffers.iter().any(|buffer| {
            let is_resident = matches!(buffer.source, Some(Source::Resident(_)));
            !buffer.keep.is_empty() || is_resident && steps.iter().any(|step| step.may_write(&buffer.name))
        });
        let request = pb::DispatchRequest {
            buffers,
            data: concatenate(inline.into_iter().flatten().collect()),
            steps: steps.into_iter().map(|step| step.0).collect(),
            request_id: if may_change { new_request_id() } else { String::new() },
            ..Default::default()
        };
        Dispatch::new(self, request)
    }
}

call! {
    /// See [`Client::dispatch`].
    Dispatch(DispatchRequest) -> Dispatched
}

setters! {
    Dispatch {
        /// Writes to resident buffers without first copying them. A failure then leaves them invalid.
        in_place: bool,
        /// What the loops of one invocation may spend; by default 2<sup>26</sup>.
        loop_budget: u32,
    }
}

impl Dispatch<'_> {
    /// Runs the steps again and again, until all bytes of this buffer are zero after a pass.
    pub fn repeat_until_zero(mut self, buffer: impl Into<String>) -> Self {
        self.request.repeat.get_or_insert_default().until_zero = buffer.into();
        self
    }

    /// Repeats the steps at most this often, and keeps the result.
    pub fn max_passes(mut self, passes: u64) -> Self {
        self.request.repeat.get_or_insert_default().max_passes = Some(passes);
        self
    }

    /// Takes the place of the random id. A dispatch whose id the daemon has seen is answered again, and not run again.
    pub fn request_id(mut self, id: impl Into<String>) -> Self {
        let id = id.into();
        if !id.is_empty() {
            self.request.request_id = id;
        }
        self
    }
}

/// What [`Client::dispatch`] gives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Dispatched {
    /// The final contents of the buffers that were downloaded, by their names in the dispatch.
    pub downloads: BTreeMap<String, Data>,
    /// The images that buffers changed or made, by the same names.
    pub kept: BTreeMap<String, ImageInfo>,
    /// How often the steps ran.
    pub passes: u64,
    /// False when `max_passes` ended the passes and the flag did not.
    pub converged: bool,
    /// What the call cost.
    pub statistics: Statistics,
}

impl FromWire<pb::DispatchResponse> for Dispatched {
    fn from_wire(mut reply: pb::DispatchResponse) -> Result<Self> {
        let (mut downloads, mut kept) = (BTreeMap::new(), BTreeMap::new());
        for output in reply.outputs {
            if let Some(bytes) = output.downloaded_bytes {
                if bytes > reply.data.len() as u64 {
                    return Err(Error::malformed_reply("its outputs are longer than its data"));
                }
                downloads.insert(output.name.clone(), reply.data.split_to(bytes as usize).into());
            }
            if let Some(image) = output.kept {
                kept.insert(output.name, ImageInfo::from_wire(image)?);
            }
        }
        let statistics = Statistics::from_wire(reply.statistics)?;
        Ok(Self { downloads, kept, passes: reply.passes, converged: reply.converged, statistics })
    }
}
