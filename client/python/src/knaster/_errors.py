"""One exception for each gRPC code."""

from typing import ClassVar

import grpc


class KnasterError(Exception):
    """A call failed. Its subclass says how."""

    code: ClassVar[str] = "UNKNOWN"
    """The name of the gRPC code."""
    request_id: str = ""
    """The id of the call in the daemon's log, if it got there. One problem of a batch has none."""
    retry_after: float | None = None
    """After a refusal for overload, the seconds to wait."""
    output: str = ""
    """What an egglog program had printed when it failed."""

    @property
    def message(self) -> str:
        return str(self)


class CancelledError(KnasterError):
    """The call's `Cancellation` was used, its client was closed, or an operator or the daemon stopped it."""

    code = "CANCELLED"


class InvalidArgumentError(KnasterError, ValueError):
    """The SDK or the daemon refused an argument."""

    code = "INVALID_ARGUMENT"


class DeadlineExceededError(KnasterError, TimeoutError):
    """The `timeout` has passed, or the daemon's longest call time."""

    code = "DEADLINE_EXCEEDED"


class NotFoundError(KnasterError, LookupError):
    """There is no such image, class, node, fact or op."""

    code = "NOT_FOUND"


class AlreadyExistsError(KnasterError):
    """A fork's name is in use, or a retried change was made but its reply is lost."""

    code = "ALREADY_EXISTS"


class PermissionDeniedError(KnasterError):
    """The token has no right to this workspace, or to write."""

    code = "PERMISSION_DENIED"


class ResourceExhaustedError(KnasterError):
    """A limit or a quota was reached, or the daemon is overloaded."""

    code = "RESOURCE_EXHAUSTED"


class FailedPreconditionError(KnasterError):
    """The image or the daemon is not as the call needs it, or an egglog command failed."""

    code = "FAILED_PRECONDITION"


class AbortedError(KnasterError):
    """The image is not at `expected_version`."""

    code = "ABORTED"


class OutOfRangeError(KnasterError):
    """Something lies past the end."""

    code = "OUT_OF_RANGE"


class UnimplementedError(KnasterError):
    """The daemon lacks this call or this part of egglog."""

    code = "UNIMPLEMENTED"


class InternalError(KnasterError):
    """CUDA or the disk failed."""

    code = "INTERNAL"


class UnavailableError(KnasterError, ConnectionError):
    """The daemon cannot be reached, or is not serving."""

    code = "UNAVAILABLE"


class DataLossError(KnasterError):
    """An image's file is damaged, or a reply was cut off."""

    code = "DATA_LOSS"


class UnauthenticatedError(KnasterError):
    """The daemon wants a token that it knows."""

    code = "UNAUTHENTICATED"


BY_CODE = {kind.code: kind for kind in KnasterError.__subclasses__()}
_NAMES_BY_NUMBER = {code.value[0]: code.name for code in grpc.StatusCode}


def error_numbered(number: int, message: str) -> KnasterError:
    """For a code that comes inside a reply."""
    return BY_CODE.get(_NAMES_BY_NUMBER.get(number, ""), KnasterError)(message)
