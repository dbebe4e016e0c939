//! Data-parallel kernels of your own. [`Builder`] writes them, and [`dispatch`](crate::dispatch) runs them.

mod builder;
mod calls;
mod definition;
mod value;

pub use builder::*;
pub use calls::*;
pub use definition::*;
pub use value::*;

handle! {
    /// A handle of a program.
    ProgramHandle, program
}
