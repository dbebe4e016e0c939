use std::time::Duration;

use crate::convert::IntoWire;
use crate::pb;
use crate::pb::scheduler::{BackOff, Kind, Simple};

/// Bounds on the rules of a whole call; by default none. To reach one is no error: the e-graph is kept, congruent, and
/// the result has the [`StopReason`](super::StopReason).
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[must_use]
pub struct Limits(pb::SaturationLimits);

impl Limits {
    /// Literals do not count.
    pub fn max_rows(self, rows: u64) -> Self {
        Self(pb::SaturationLimits { max_rows: Some(rows), ..self.0 })
    }

    /// Of the e-graph and the scratch, on the device.
    pub fn max_memory_bytes(self, bytes: u64) -> Self {
        Self(pb::SaturationLimits { max_memory_bytes: Some(bytes), ..self.0 })
    }

    /// From the start of the work, so without the time in the queue.
    pub fn max_time(self, time: Duration) -> Self {
        self.max_seconds(time.as_secs_f64())
    }

    /// [`max_time`](Self::max_time) as a number, which the daemon checks.
    pub fn max_seconds(self, seconds: f64) -> Self {
        Self(pb::SaturationLimits { max_seconds: Some(seconds), ..self.0 })
    }

    /// Over all schedules of the call.
    pub fn max_iterations(self, iterations: u64) -> Self {
        Self(pb::SaturationLimits { max_iterations: Some(iterations), ..self.0 })
    }
}

impl IntoWire<Option<pb::SaturationLimits>> for Limits {
    fn into_wire(self) -> Option<pb::SaturationLimits> {
        Some(self.0)
    }
}

/// Which rules an iteration applies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheduler {
    /// Every rule, every time.
    #[default]
    Simple,
    /// A rule with too many new matches sits out. Each ban doubles both numbers.
    BackOff {
        /// By default 1000.
        match_limit: Option<u64>,
        /// In iterations; by default 5.
        ban_length: Option<u64>,
    },
}

impl Scheduler {
    /// Backs off with the default numbers.
    pub const BACK_OFF: Self = Self::BackOff { match_limit: None, ban_length: None };
}

impl IntoWire<Option<pb::Scheduler>> for Scheduler {
    fn into_wire(self) -> Option<pb::Scheduler> {
        let kind = match self {
            Self::Simple => Kind::Simple(Simple {}),
            Self::BackOff { match_limit, ban_length } => Kind::BackOff(BackOff { match_limit, ban_length }),
        };
        Some(pb::Scheduler { kind: Some(kind) })
    }
}

/// What `run_egglog` and `saturate` share.
macro_rules! run_options {
    ($name:ident) => {
        setters! {
            $name {
                /// Starts from this e-graph, which may be empty, and not from the image.
                start_from = egraph: $crate::egraph::EGraph,
                /// Drops the result, so that the image stays as it is.
                dry_run: bool,
                /// Without any, rules that never saturate run until a timeout or the daemon's memory stops them.
                limits: $crate::saturation::Limits,
                /// Which rules an iteration applies.
                scheduler: $crate::saturation::Scheduler,
                /// Fills each rule's `plan` in what `on_iteration` gets.
                with_plans: bool,
            }
        }

        change_options!($name);

        impl<'a> $name<'a> {
            /// Reports each iteration while the daemon works.
            pub fn on_iteration(mut self, listener: impl FnMut($crate::saturation::Iteration) + Send + 'a) -> Self {
                self.request.with_progress = true;
                self.call.listeners.on_iteration = Some(Box::new(listener));
                self
            }

            fn identify_any_change(&mut self) {
                if !self.request.name.is_empty() && !self.request.dry_run {
                    self.change();
                }
            }
        }
    };
}
