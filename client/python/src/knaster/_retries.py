"""When a call is sent again, and how long it has left. docs/sdks.md gives the rules."""

import math
import random
import time
from collections.abc import Iterator

from ._errors import (
    CancelledError,
    DeadlineExceededError,
    InvalidArgumentError,
    KnasterError,
    ResourceExhaustedError,
    UnavailableError,
)
from ._options import CallOptions, Cancellation

_FIRST_WAIT = 0.1
_LONGEST_WAIT = 5.0
# gRPC's clock overflows on a deadline that is centuries away.
_LONGEST_TIMEOUT = 1e8
# How much sooner than ours the daemon's clock may reach a call's deadline.
_DEADLINE_SKEW = 0.1


class Attempts:
    def __init__(self, most: int, options: CallOptions) -> None:
        timeout = options.get("timeout")
        if timeout is not None and math.isnan(timeout):
            raise InvalidArgumentError("timeout is NaN")
        self.cancellation = options.get("cancel") or Cancellation()
        self._deadline = None if timeout is None else time.monotonic() + min(timeout, _LONGEST_TIMEOUT)
        self._left = most
        self._wait = _FIRST_WAIT
        self._last_failure = ""
        # Not the module's generator, whose sequence belongs to the caller.
        self._jitter = random.SystemRandom()

    def begin(self) -> float | None:
        """Returns the seconds that are left."""
        self._left -= 1
        if self.cancellation.cancelled:
            raise CancelledError("the call was cancelled")
        seconds = self._seconds_left()
        if seconds == 0:
            raise DeadlineExceededError("the deadline has passed" + self._last_failure)
        return seconds

    def explained(self, error: KnasterError) -> KnasterError:
        """The daemon resets a stream at its deadline, which looks like a cancellation until our own timer fires."""
        seconds = self._seconds_left()
        is_due = seconds is not None and seconds <= _DEADLINE_SKEW
        if not is_due or not isinstance(error, CancelledError) or self.cancellation.cancelled:
            return error
        expired = DeadlineExceededError("the deadline has passed")
        expired.request_id = error.request_id
        return expired

    def wait_after(self, error: KnasterError, *, repeatable: bool) -> float | None:
        """The seconds until the next attempt, or None if there is to be none."""
        overloaded = isinstance(error, ResourceExhaustedError) and error.retry_after is not None
        if self._left == 0 or not (overloaded or (repeatable and isinstance(error, UnavailableError))):
            return None
        wait = self._wait * self._jitter.uniform(0.8, 1.2) if error.retry_after is None else error.retry_after
        self._wait = min(2 * self._wait, _LONGEST_WAIT)
        self._last_failure = f", after: {error}"
        seconds = self._seconds_left()
        return wait if seconds is None else min(wait, seconds + 0.001)

    def _seconds_left(self) -> float | None:
        return None if self._deadline is None else max(0.0, self._deadline - time.monotonic())


def remaining(options: CallOptions) -> Iterator[CallOptions]:
    """The options for each of several calls that share one timeout."""
    timeout, start = options.get("timeout"), time.monotonic()
    while True:
        yield options if timeout is None else {**options, "timeout": timeout - (time.monotonic() - start)}
