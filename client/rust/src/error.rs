use std::error::Error as _;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tonic::Code;

/// What every call gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The gRPC code of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Bad columns, a bad name, program or rule, or anything that this crate refuses by itself.
    InvalidArgument,
    /// An unknown image, class, node, fact or op.
    NotFound,
    /// An image of another kind, a missing device or data directory, or an egglog command that failed as it ran.
    FailedPrecondition,
    /// A part of egglog that is refused, or a call that the daemon does not have.
    Unimplemented,
    /// No known token.
    Unauthenticated,
    /// A token without the right to this workspace, or to write.
    PermissionDenied,
    /// A fork onto a name in use, or the retry of a change that was made and whose result is gone.
    AlreadyExists,
    /// The image is not at the expected version.
    Aborted,
    /// A limit, a quota or overload.
    ResourceExhausted,
    /// The call's timeout has passed, or the daemon's longest call time.
    DeadlineExceeded,
    /// The call was cancelled, here or by an operator.
    Cancelled,
    /// No daemon at the address, or a broken connection.
    Unavailable,
    /// A damaged file, or a malformed reply.
    DataLoss,
    /// An error of CUDA or of the disk.
    Internal,
    /// Any other code.
    Unknown,
}

/// Why a call failed.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    request_id: Option<String>,
    retry_after: Option<Duration>,
    output: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// What to match on.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The daemon's words, or this crate's.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The id of the call in the daemon's log, if the daemon answered.
    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }

    /// How long to wait, after a refusal for overload.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// What an egglog program printed before it failed, unless `on_output` took it.
    pub fn output(&self) -> &str {
        &self.0.output
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            kind,
            message,
            request_id: None,
            retry_after: None,
            output: String::new(),
            source: None,
        }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn malformed_reply(fault: impl fmt::Display) -> Self {
        Self::new(ErrorKind::DataLoss, format!("the reply is malformed: {fault}"))
    }

    pub(crate) fn with_output(mut self, output: String) -> Self {
        self.0.output = output;
        self
    }

    pub(crate) fn with_source(mut self, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    pub(crate) fn unavailable(address: &str, cause: &(dyn std::error::Error + 'static)) -> Self {
        Self::new(ErrorKind::Unavailable, format!("knasterd at {address} is unavailable: {}", root_cause(cause)))
    }

    pub(crate) fn from_code(code: u32, message: String) -> Self {
        Self::new(kind_of(code.try_into().map_or(Code::Unknown, Code::from_i32)), message)
    }

    pub(crate) fn from_status(status: &tonic::Status, address: &str) -> Self {
        // Only a failure of the connection has a source, and tonic gives those all sorts of codes.
        if let Some(cause) = status.source() {
            return Self::unavailable(address, cause);
        }
        let trailer = |name: &str| status.metadata().get(name)?.to_str().ok();
        let mut error = Self::new(kind_of(status.code()), status.message());
        error.0.request_id = trailer("x-request-id").map(str::to_owned);
        error.0.retry_after =
            trailer("grpc-retry-pushback-ms").and_then(|text| text.parse().ok()).map(Duration::from_millis);
        error
    }
}

pub(crate) fn root_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a dyn std::error::Error {
    error.source().map_or(error, root_cause)
}

fn kind_of(code: Code) -> ErrorKind {
    match code {
        Code::InvalidArgument => ErrorKind::InvalidArgument,
        Code::NotFound => ErrorKind::NotFound,
        Code::FailedPrecondition => ErrorKind::FailedPrecondition,
        Code::Unimplemented => ErrorKind::Unimplemented,
        Code::Unauthenticated => ErrorKind::Unauthenticated,
        Code::PermissionDenied => ErrorKind::PermissionDenied,
        Code::AlreadyExists => ErrorKind::AlreadyExists,
        Code::Aborted => ErrorKind::Aborted,
        Code::ResourceExhausted => ErrorKind::ResourceExhausted,
        Code::DeadlineExceeded => ErrorKind::DeadlineExceeded,
        Code::Cancelled => ErrorKind::Cancelled,
        Code::Unavailable => ErrorKind::Unavailable,
        Code::DataLoss => ErrorKind::DataLoss,
        Code::Internal => ErrorKind::Internal,
        Code::Ok | Code::Unknown | Code::OutOfRange => ErrorKind::Unknown,
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Error");
        fields.field("kind", &self.0.kind).field("message", &self.0.message);
        if let Some(request_id) = &self.0.request_id {
            fields.field("request_id", request_id);
        }
        if let Some(source) = &self.0.source {
            fields.field("source", source);
        }
        fields.finish()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
