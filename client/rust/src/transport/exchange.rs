//! One call, with its attempts, its deadline and its cancellation.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use http::uri::PathAndQuery;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tonic::client::Grpc;
use tonic::metadata::{AsciiMetadataValue, MetadataMap};

use super::codec::PartCodec;
use super::fields::{Fields, Method};
use super::join::Joiner;
use super::split::{Part, split};
use crate::call::{Call, Listeners};
use crate::{Client, Error, ErrorKind, Progress, Result, pb};

const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(5);
/// The daemon's deadline is this much later than ours, so that ours has passed by then even if its clock runs ahead.
const DEADLINE_SLACK: Duration = Duration::from_millis(100);
/// A part holds at least one name, however long.
const LARGEST_PART_BYTES: usize = i32::MAX as usize;

pub(crate) async fn exchange(
    call: &mut Call<'_>,
    path: &'static str,
    request: &mut dyn Fields,
    reply: &mut dyn Fields,
) -> Result<()> {
    let deadline = call.deadline();
    let exchange = Exchange { client: &call.client, path, parts: split(request), deadline };
    let mut last_failure = None;
    let cancelled = async {
        match &call.cancellation {
            Some(cancellation) => cancellation.cancelled().await,
            None => pending().await,
        }
    };
    let expired = async {
        match deadline {
            Some(deadline) if deadline <= Instant::now() => {}
            Some(deadline) => sleep_until(deadline).await,
            None => pending().await,
        }
    };
    let (kind, what) = tokio::select! {
        biased;
        () = cancelled => (ErrorKind::Cancelled, "the call was cancelled"),
        () = expired => (ErrorKind::DeadlineExceeded, "the deadline has passed"),
        result = exchange.retry(reply, &mut call.listeners, &mut last_failure) => return result,
    };
    Err(match last_failure {
        Some(failure) => Error::new(kind, format!("{what}, after: {failure}")),
        None => Error::new(kind, what),
    })
}

struct Exchange<'a> {
    client: &'a Client,
    path: &'static str,
    parts: Vec<Part>,
    deadline: Option<Instant>,
}

impl Exchange<'_> {
    async fn retry(
        &self,
        reply: &mut dyn Fields,
        listeners: &mut Listeners<'_>,
        last_failure: &mut Option<Error>,
    ) -> Result<()> {
        let mut delay = FIRST_DELAY;
        let mut attempts_left = self.client.attempts;
        loop {
            let Err(failure) = self.attempt(reply, listeners).await else { return Ok(()) };
            if self.is_ended_by_deadline(&failure) {
                // The timer is due, and reports it.
                return pending().await;
            }
            // Without a data directory, a restart forgets the id of a delete, which could then hit a later image.
            let repeatable = !listeners.have_heard() && self.path != pb::DeleteImageRequest::PATH;
            let safe = failure.retry_after().is_some() || (failure.kind() == ErrorKind::Unavailable && repeatable);
            attempts_left -= 1;
            if !safe || attempts_left == 0 {
                return Err(failure);
            }
            let wait = failure.retry_after().unwrap_or_else(|| with_jitter(delay));
            *last_failure = Some(failure);
            sleep(wait).await;
            delay = LONGEST_DELAY.min(2 * delay);
            reply.reset();
            listeners.forget_output();
        }
    }

    /// The daemon's reset and tonic's own timeout come as other errors, and on a busy machine before our timer fires.
    fn is_ended_by_deadline(&self, failure: &Error) -> bool {
        matches!(failure.kind(), ErrorKind::Cancelled | ErrorKind::Unavailable)
            && std::error::Error::source(failure).is_none()
            && self.deadline.is_some_and(|deadline| deadline <= Instant::now())
    }

    async fn attempt(&self, reply: &mut dyn Fields, listeners: &mut Listeners<'_>) -> Result<()> {
        let connection = &self.client.connection;
        let failed = |status| Error::from_status(&status, &connection.address);
        let total = self.parts.iter().map(|part| part.payload.len() as u64).sum();

        // Another task takes the parts. Once this one has gone it gets no more, and the daemon refuses the stump.
        let (counter, mut sent) = watch::channel(0);
        let parts = self.parts.clone().into_iter().take_while(move |part| {
            counter.send_modify(|bytes| *bytes += part.payload.len() as u64);
            !counter.is_closed()
        });
        let mut request = tonic::Request::new(tokio_stream::iter(parts));
        *request.metadata_mut() = self.headers()?;
        if let Some(deadline) = self.deadline {
            request.set_timeout(deadline.saturating_duration_since(Instant::now()) + DEADLINE_SLACK);
        }

        let mut grpc = Grpc::new(connection.channel.clone()).max_decoding_message_size(LARGEST_PART_BYTES);
        grpc.ready().await.map_err(|cause| Error::unavailable(&connection.address, &cause))?;
        let mut first_part = pin!(async {
            let mut stream =
                grpc.streaming(request, PathAndQuery::from_static(self.path), PartCodec).await?.into_inner();
            Ok((stream.message().await?, stream))
        });
        let (mut next, mut stream) = loop {
            tokio::select! {
                biased;
                Ok(()) = sent.changed(), if listeners.want_progress() => {
                    let bytes = *sent.borrow_and_update();
                    listeners.progress(Progress::Sent { bytes, total });
                }
                first = &mut first_part => break first.map_err(failed)?,
            }
        };
        if sent.borrow().has_changed() {
            listeners.progress(Progress::Sent { bytes: total, total });
        }

        let mut joiner = Joiner::default();
        while let Some(part) = next {
            joiner.add(part, reply, listeners)?;
            if listeners.have_heard() {
                // Parts that have piled up behind a slow listener would keep the deadline from being seen.
                tokio::task::yield_now().await;
            }
            next = stream.message().await.map_err(failed)?;
        }
        joiner.finish(reply)
    }

    fn headers(&self) -> Result<MetadataMap> {
        let mut headers = MetadataMap::new();
        let Client { workspace, device, connection, .. } = self.client;
        for (header, what, text) in
            [("knaster-workspace", "workspace", workspace), ("knaster-device", "device", device)]
        {
            match AsciiMetadataValue::try_from(&**text) {
                Ok(_) if text.is_empty() => {}
                Ok(value) if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) => _ = headers.insert(header, value),
                _ => return Err(Error::invalid(format!("the {what} {text:?} must be printable ASCII"))),
            }
        }
        if let Some(authorization) = &connection.authorization {
            headers.insert("authorization", authorization.clone());
        }
        Ok(headers)
    }
}

fn with_jitter(delay: Duration) -> Duration {
    let [random] = crate::call::random_bytes();
    delay.mul_f64(0.8 + 0.4 * f64::from(random) / f64::from(u8::MAX))
}
