//! What all calls share.

#[macro_use]
mod builder;
mod listeners;

use std::future::poll_fn;
use std::pin::Pin;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub(crate) use listeners::Listeners;
pub use listeners::Progress;

use crate::transport::{self, Method};
use crate::{Client, Error, Result, pb};

/// Clocks and headers cannot hold every duration.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(1 << 31);

/// Ends calls from another thread or task. Clones share their state. An async call also ends when it is dropped.
#[derive(Debug, Clone, Default)]
pub struct Cancellation(CancellationToken);

impl Cancellation {
    /// One that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the calls that have this, and any that get it later.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    pub(crate) async fn cancelled(&self) {
        self.0.cancelled().await;
    }
}

pub(crate) struct Call<'a> {
    pub client: Client,
    pub timeout: Option<Duration>,
    pub cancellation: Option<Cancellation>,
    pub listeners: Listeners<'a>,
    /// It comes from a handle without a name, which the daemon would take for a wish to keep nothing.
    pub lacks_name: bool,
    started: Option<Instant>,
}

impl Call<'_> {
    pub fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            timeout: None,
            cancellation: None,
            listeners: Listeners::default(),
            lacks_name: false,
            started: None,
        }
    }

    /// It counts from the first exchange, and so covers all pages of a listing.
    pub fn deadline(&mut self) -> Option<Instant> {
        let timeout = self.timeout?.min(LONGEST_TIMEOUT);
        Some(*self.started.get_or_insert_with(Instant::now) + timeout)
    }

    pub async fn exchange<R: Method>(&mut self, mut request: R) -> Result<R::Reply> {
        if self.lacks_name {
            return Err(Error::invalid("the name of an e-graph must not be empty"));
        }
        let mut reply = R::Reply::default();
        transport::exchange(self, R::PATH, &mut request, &mut reply).await?;
        Ok(reply)
    }
}

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// Gives the future the timers of the client's runtime, so that any executor may poll it.
pub(crate) fn within_runtime<'a, T: 'a>(client: Client, mut future: BoxFuture<'a, T>) -> BoxFuture<'a, T> {
    Box::pin(poll_fn(move |context| {
        let _within = client.connection.runtime.handle.enter();
        future.as_mut().poll(context)
    }))
}

pub(crate) fn block_on<T>(client: Client, future: BoxFuture<'_, T>) -> Result<T> {
    client.connection.runtime.handle.block_on(future)
}

pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::getrandom(&mut bytes).expect("the system gives random bytes");
    bytes
}

pub(crate) fn new_request_id() -> String {
    format!("{:032x}", u128::from_le_bytes(random_bytes()))
}

/// With the request id that makes a retry safe.
pub(crate) fn new_change() -> pb::Change {
    pb::Change { request_id: new_request_id(), ..pb::Change::default() }
}
