//! Images of any kind: handles, descriptions, forks, retention and export.

#[macro_use]
mod handle;
mod calls;
mod info;

pub use calls::*;
pub(crate) use handle::private::Sealed;
pub use handle::{Handle, ImageHandle};
pub use info::*;
