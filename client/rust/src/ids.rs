use crate::convert::{FromWire, IntoWire};
use crate::{Result, pb};

/// Classes, nodes, facts or ops, by number or by name. Vectors, slices and arrays of either convert to it.
///
/// A reply has numbers unless the call asked for names. An empty list counts as both.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Ids {
    /// The ids themselves.
    Numbers(Vec<u32>),
    /// The names that the image gives them. One without a name is spelled in decimal.
    Names(Vec<String>),
}

impl Ids {
    /// None if it holds names.
    pub fn numbers(&self) -> Option<&[u32]> {
        match self {
            Self::Numbers(numbers) => Some(numbers),
            Self::Names(names) => names.is_empty().then_some(&[]),
        }
    }

    /// None if it holds numbers.
    pub fn names(&self) -> Option<&[String]> {
        match self {
            Self::Numbers(numbers) => numbers.is_empty().then_some(&[]),
            Self::Names(names) => Some(names),
        }
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Names(names) => names.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl Default for Ids {
    fn default() -> Self {
        Self::Numbers(Vec::new())
    }
}

impl PartialEq for Ids {
    fn eq(&self, other: &Self) -> bool {
        self.numbers() == other.numbers() && self.names() == other.names()
    }
}

impl Eq for Ids {}

impl<const N: usize> PartialEq<[u32; N]> for Ids {
    fn eq(&self, other: &[u32; N]) -> bool {
        self.numbers() == Some(other)
    }
}

impl<const N: usize> PartialEq<[&str; N]> for Ids {
    fn eq(&self, other: &[&str; N]) -> bool {
        self.names().is_some_and(|names| names == other)
    }
}

macro_rules! from_lists {
    ($($element:ty => $variant:ident),*) => {$(
        impl From<$element> for Ids {
            fn from(id: $element) -> Self {
                vec![id].into()
            }
        }

        impl From<Vec<$element>> for Ids {
            fn from(ids: Vec<$element>) -> Self {
                Self::$variant(ids.into_wire())
            }
        }

        impl From<&[$element]> for Ids {
            fn from(ids: &[$element]) -> Self {
                ids.to_vec().into()
            }
        }

        impl<const N: usize> From<[$element; N]> for Ids {
            fn from(ids: [$element; N]) -> Self {
                Vec::from(ids).into()
            }
        }
    )*};
}

from_lists!(u32 => Numbers, String => Names, &str => Names);

impl IntoWire<pb::Ids> for Ids {
    fn into_wire(self) -> pb::Ids {
        match self {
            Self::Numbers(numbers) => request!(Ids { packed: numbers }),
            Self::Names(names) => request!(Ids { names: names }),
        }
    }
}

impl FromWire<pb::Ids> for Ids {
    fn from_wire(wire: pb::Ids) -> Result<Self> {
        Ok(if wire.names.is_empty() { Self::Numbers(Vec::from_wire(wire.packed)?) } else { Self::Names(wire.names) })
    }
}

as_field!(from Ids, pb::Ids);
as_field!(into Ids, pb::Ids);
