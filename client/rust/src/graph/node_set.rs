use crate::buffer::BufferHandle;
use crate::convert::{FromWire, IntoWire};
use crate::{Ids, Result, pb};

/// A set of nodes. Whatever converts to [`Ids`] converts to it, and so does a buffer's handle.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeSet {
    /// In a request, in any order and with repeats. In a reply, in ascending order of id.
    Ids(Ids),
    /// A bit for each node of the graph, low bit first.
    Bitset(Vec<u32>),
    /// In a request: the name of a resident buffer that holds such a bitset.
    Buffer(String),
}

impl NodeSet {
    /// None unless it is a list.
    pub fn ids(&self) -> Option<&Ids> {
        if let Self::Ids(ids) = self { Some(ids) } else { None }
    }

    /// None unless it is a bitset.
    pub fn bitset(&self) -> Option<&[u32]> {
        if let Self::Bitset(words) = self { Some(words) } else { None }
    }
}

impl<List: Into<Ids>> From<List> for NodeSet {
    fn from(ids: List) -> Self {
        Self::Ids(ids.into())
    }
}

impl From<&BufferHandle> for NodeSet {
    fn from(buffer: &BufferHandle) -> Self {
        Self::Buffer(buffer.name().to_owned())
    }
}

impl IntoWire<Option<pb::NodeSet>> for NodeSet {
    fn into_wire(self) -> Option<pb::NodeSet> {
        Some(match self {
            Self::Ids(ids) => request!(NodeSet { ids: ids }),
            Self::Bitset(words) => request!(NodeSet { bitset: words }),
            Self::Buffer(name) => request!(NodeSet { buffer: name }),
        })
    }
}

impl FromWire<Option<pb::NodeSet>> for NodeSet {
    fn from_wire(wire: Option<pb::NodeSet>) -> Result<Self> {
        let pb::NodeSet { ids, bitset, .. } = wire.unwrap_or_default();
        if bitset.is_empty() { Ids::from_wire(ids).map(Self::Ids) } else { Vec::from_wire(bitset).map(Self::Bitset) }
    }
}

enumeration! {
    /// How a reply spells a set of nodes.
    NodeSetFormat into NodeSetFormat {
        /// A list of ids.
        #[default]
        Numbers = Packed,
        /// A list of names, which is slower.
        Names = Names,
        /// A bit for each node.
        Bitset = Bitset,
        /// Only how many there are.
        Count = None,
    }
}
