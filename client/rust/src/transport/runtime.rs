use tokio::runtime::{Builder, Handle};

use crate::{Error, ErrorKind, Result};

/// The caller's Tokio runtime, or a private one.
pub(crate) struct Runtime {
    pub handle: Handle,
    private: Option<tokio::runtime::Runtime>,
}

impl Runtime {
    pub fn current_or_private() -> Result<Self> {
        if let Ok(handle) = Handle::try_current() {
            return Ok(Self { handle, private: None });
        }
        let private =
            Builder::new_multi_thread().worker_threads(1).thread_name("knaster").enable_all().build().map_err(
                |cause| Error::new(ErrorKind::ResourceExhausted, "cannot start a runtime").with_source(cause),
            )?;
        Ok(Self { handle: private.handle().clone(), private: Some(private) })
    }
}

impl Drop for Runtime {
    // The usual drop blocks, and so panics within a task.
    fn drop(&mut self) {
        if let Some(private) = self.private.take() {
            private.shutdown_background();
        }
    }
}
