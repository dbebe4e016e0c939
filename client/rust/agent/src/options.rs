//! The options that many calls share.

use std::time::Duration;

use knaster::{Cancellation, Progress};
use serde_json::Value;

use crate::read::{Object, Read};

/// What a line says beside its request, and what its progress gave.
pub struct Session {
    pub timeout: Option<Duration>,
    cancel_after: Option<Duration>,
    pub sent: u64,
    pub received: u64,
}

impl Session {
    pub fn new(line: &mut Object) -> Self {
        let timeout = line.optional("timeout_ms").map(Duration::from_millis);
        let cancel_after = line.optional("cancel_after_ms").map(Duration::from_millis);
        Self { timeout, cancel_after, sent: 0, received: 0 }
    }

    pub fn start_cancellation(&self) -> Cancellation {
        let cancellation = Cancellation::new();
        if let Some(wait) = self.cancel_after {
            let cancellation = cancellation.clone();
            std::thread::spawn(move || {
                std::thread::sleep(wait);
                cancellation.cancel();
            });
        }
        cancellation
    }

    pub fn note(&mut self, progress: Progress) {
        match progress {
            Progress::Sent { bytes, .. } => self.sent = bytes,
            Progress::Received { bytes, .. } => self.received = bytes,
            _ => {}
        }
    }
}

/// An `IdFormat`, as what `by_name` takes.
pub struct ByName(pub bool);

impl Read for ByName {
    fn read(value: Value) -> Self {
        assert!(value == "ID_FORMAT_NAMES" || value == "ID_FORMAT_PACKED", "{value} is unknown");
        Self(value == "ID_FORMAT_NAMES")
    }
}

macro_rules! by_name {
    ($call:expr, $request:ident) => {
        $call.by_name($request.optional("id_format").is_some_and(|$crate::options::ByName(names)| names))
    };
}

macro_rules! change {
    ($call:expr, $holder:ident) => {{
        let mut change: Object = $holder.or_default("change");
        set!($call, change; expected_version: u64, request_id: String, retention: knaster::image::Retention,
            replace: bool)
    }};
}

macro_rules! keep {
    ($call:expr, $request:ident) => {{
        let mut keep: Object = $request.or_default("keep");
        change!(set!($call, keep; keep = "name": String), keep)
    }};
}

/// Makes the call, and gives its result or returns its error.
macro_rules! wait {
    ($call:expr, $session:ident) => {{
        let mut call = $call.cancellation(&$session.start_cancellation());
        if let Some(timeout) = $session.timeout {
            call = call.timeout(timeout);
        }
        call.on_progress(|progress| $session.note(progress)).wait()?
    }};
}
