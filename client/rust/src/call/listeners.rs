use std::io;

use bytes::Bytes;

use crate::convert::FromWire;
use crate::pb::SaturationEvent;
use crate::pb::saturation_event::Kind;
use crate::saturation::{Iteration, Output};
use crate::{Error, ErrorKind, Result};

/// How far a transfer has come. Another attempt counts from zero again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// Of the request.
    Sent {
        /// So far.
        bytes: u64,
        /// In the end.
        total: u64,
    },
    /// Of the reply's columns.
    Received {
        /// So far.
        bytes: u64,
        /// In the end.
        total: u64,
    },
}

type Listener<'a, T, Answer = ()> = Option<Box<dyn FnMut(T) -> Answer + Send + 'a>>;

/// The caller's callbacks.
#[derive(Default)]
pub(crate) struct Listeners<'a> {
    pub on_progress: Listener<'a, Progress>,
    pub on_iteration: Listener<'a, Iteration>,
    pub on_output: Listener<'a, Output, io::Result<()>>,
    pub on_piece: Listener<'a, Bytes, io::Result<()>>,
    /// What no `on_output` took.
    pub output: Vec<Output>,
    heard: bool,
}

impl Listeners<'_> {
    /// Whether one was given something that another attempt would give it again.
    pub fn have_heard(&self) -> bool {
        self.heard
    }

    pub fn want_progress(&self) -> bool {
        self.on_progress.is_some()
    }

    pub fn want_pieces(&self) -> bool {
        self.on_piece.is_some()
    }

    pub fn forget_output(&mut self) {
        self.output.clear();
    }

    pub fn progress(&mut self, progress: Progress) {
        if let Some(listener) = &mut self.on_progress {
            listener(progress);
        }
    }

    pub fn piece(&mut self, piece: Bytes) -> Result<()> {
        let Some(listener) = &mut self.on_piece else { return Ok(()) };
        self.heard = true;
        listener(piece).map_err(|cause| failed("on_piece", cause))
    }

    pub fn event(&mut self, event: SaturationEvent) -> Result<()> {
        match (event.kind, &mut self.on_output, &mut self.on_iteration) {
            (Some(Kind::Output(output)), None, _) => self.output.push(Output::from_wire(output)?),
            (Some(Kind::Output(output)), Some(listener), _) => {
                self.heard = true;
                listener(Output::from_wire(output)?).map_err(|cause| failed("try_on_output", cause))?;
            }
            (Some(Kind::Progress(report)), _, Some(listener)) => {
                self.heard = true;
                listener(Iteration::from_wire(report)?);
            }
            _ => {}
        }
        Ok(())
    }
}

fn failed(listener: &str, cause: io::Error) -> Error {
    Error::new(ErrorKind::Cancelled, format!("{listener} failed")).with_source(cause)
}
