"""The keyword options that many calls share."""

import contextlib
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from typing_extensions import TypedDict

from ._data.saturation import LIMITS, BackOff, IterationProgress, ProgramOutput
from ._errors import InvalidArgumentError

IdFormat: TypeAlias = Literal["ids", "names"]
SetFormat: TypeAlias = Literal["ids", "names", "bitset", "count"]


class Cancellation:
    """Cancels the calls that got it as `cancel=`, from any thread. Once used, it also cancels all later ones."""

    def __init__(self) -> None:
        # Reentrant, since a signal handler may cancel.
        self._lock = threading.RLock()
        self._cancelled = False
        self._actions: list[Callable[[], object]] = []

    @property
    def cancelled(self) -> bool:
        return self._cancelled

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for action in list(self._actions):
                action()

    @contextlib.contextmanager
    def _doing(self, action: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            self._actions.append(action)
            if self._cancelled:
                action()
        try:
            yield
        finally:
            with self._lock:
                self._actions.remove(action)


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The bytes that an attempt has moved so far. A total is None while it is not known."""

    sent: int
    total_to_send: int | None
    received: int
    total_to_receive: int | None


class CallOptions(TypedDict, total=False):
    """Every call takes these."""

    timeout: float | None
    """Seconds for the call, over all its attempts."""
    cancel: Cancellation | None
    progress: bool | Callable[[Progress], object] | None
    """True shows tqdm bars."""


class ImageChange(TypedDict, total=False):
    """A condition on the change of an image, and how the image is kept from then on."""

    expected_version: int | None
    """The call fails unless the image is at this version. 0 means that it must not exist."""
    replace: bool | None
    """Lets a new image take the place of one of another kind, and a fork that of any image."""
    durable: bool | None
    """A new image is durable by default if the daemon has a data directory."""
    pinned: bool | None
    expiry_seconds: int | None
    """The image is deleted once it has not been used for this long. 0 means never."""


class ChangeOptions(CallOptions, ImageChange, total=False):
    """Every call that changes or keeps an image takes these."""

    request_id: str | None
    """Replaces the random id by which the change is applied at most once."""


class RuleLimits(TypedDict, total=False):
    """Every call that runs rules takes these. To reach a limit is no error."""

    max_rows: int | None
    max_memory_bytes: int | None
    max_seconds: float | None
    max_iterations: int | None
    scheduler: BackOff | None


class BatchOptions(CallOptions, RuleLimits, total=False):
    """`saturate_batch` takes these."""


class RuleOptions(ChangeOptions, RuleLimits, total=False):
    """`saturate` and `run_egglog` take these."""

    on_iteration: Callable[[IterationProgress], object] | None
    on_output: Callable[[ProgramOutput], object] | None
    with_plans: bool | None
    """Fills each rule's `plan` in what `on_iteration` gets."""


def check_options(options: Mapping[str, object], kind: Any) -> None:
    for name in options:
        if name not in kind.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {name!r}")


def retention_fields(options: ImageChange) -> dict[str, Any] | None:
    retention = {name: options.get(name) for name in ("durable", "pinned", "expiry_seconds")}
    return None if all(value is None for value in retention.values()) else retention


def limit_fields(options: RuleLimits) -> dict[str, Any]:
    scheduler = options.get("scheduler")
    return {
        "limits": {name: options.get(name) for name in LIMITS},
        "scheduler": None if scheduler is None else {"back_off": scheduler},
    }


def make_request_id(given: str | None, attempts: int) -> str | None:
    return given or (uuid.uuid4().hex if attempts > 1 else None)


def format_word(format: str, *, bitset: str | None = None) -> str:
    """The enum value for a `format`. `bitset` is that of "bitset", in calls that also have it and "count"."""
    words = {"ids": "packed", "names": "names"} | ({"bitset": bitset, "count": "none"} if bitset else {})
    if format not in words:
        raise InvalidArgumentError(f"format is {format!r}, but must be one of {', '.join(words)}")
    return words[format]
