# Generated from ../_asynchronous by `tools/sdk/python stubs`. Do not edit.
"""Makes a call: sends its parts, joins the reply, and tries again where that is safe."""

import dataclasses
from collections.abc import Generator, Iterator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

from .._daemon import Daemon
from .._errors import InvalidArgumentError, KnasterError
from .._observer import Observer
from .._options import CallOptions, ChangeOptions, RuleOptions, check_options, make_request_id, retention_fields
from .._retries import Attempts
from .._settings import check_header
from .._transport import blocking as transport
from .._wire.encoding import encode
from .._wire.joining import Joiner, Reply
from .._wire.schema import methods
from .._wire.splitting import Part, Parts

_MOST_BYTES_TO_REPEAT = 32 << 20


@dataclass(frozen=True)
class Session:
    """What a client and its handles share."""

    channel: transport.Channel
    attempts: int
    workspace: str | None
    device: str | None
    daemon: Daemon | None = None
    """Keeps a private daemon alive."""

    def __post_init__(self) -> None:
        if not isinstance(self.attempts, int) or self.attempts < 1:
            raise InvalidArgumentError(f"attempts is {self.attempts!r}, but must be at least 1")
        check_header("workspace", self.workspace)
        check_header("device", self.device)

    def with_settings(self, **settings: Any) -> "Session":
        return dataclasses.replace(self, **settings)

    def read(self, rpc: str, options: CallOptions, /, **fields: Any) -> Reply:
        """For a call whose request has no `change`."""
        return Call(self, rpc, fields, options, CallOptions).finish()

    def change(self, rpc: str, options: ChangeOptions, /, **fields: Any) -> Reply:
        fields["change"] = self.change_fields(options)
        return Call(self, rpc, fields, options, ChangeOptions).finish()

    def read_and_keep(self, rpc: str, keep: str | None, options: ChangeOptions, /, **fields: Any) -> Reply:
        """For a call whose result may become an image."""
        if keep is not None:
            fields["keep"] = {"name": keep, "change": self.change_fields(options)}
        elif any(value is not None for value in self.change_fields(options, changes=False).values()):
            raise InvalidArgumentError("a change's options are about the image of `keep`, which is not set")
        return Call(self, rpc, fields, options, ChangeOptions).finish()

    def change_fields(self, options: ChangeOptions, *, changes: bool = True) -> dict[str, Any]:
        return {
            "expected_version": options.get("expected_version"),
            "request_id": make_request_id(options.get("request_id"), self.attempts) if changes else None,
            "retention": retention_fields(options),
            "replace": options.get("replace") or None,
        }

    def headers(self) -> tuple[tuple[str, str], ...]:
        own = (("knaster-workspace", self.workspace), ("knaster-device", self.device))
        return (*self.channel.endpoint.headers, *((name, value) for name, value in own if value))


class Call:
    """`stream` is read into the request's `data` as it is sent."""

    def __init__(
        self,
        session: Session,
        rpc: str,
        fields: Mapping[str, Any],
        options: CallOptions,
        options_kind: type,
        stream: Iterator[memoryview] | None = None,
    ) -> None:
        check_options(options, options_kind)
        self._session = session
        self._method = methods()[rpc]
        # Without a data directory, a restart forgets the id of a delete.
        self._repeatable = rpc != "DeleteImage"
        self._stream = None if stream is None else self._parts_of(stream)
        self._read_so_far: list[Part] = []
        self._bytes_read = 0
        self._attempts = Attempts(session.attempts, options)
        self._parts = Parts(encode(self._method.request, fields), open_ended=stream is not None)
        self.observer = Observer(cast(RuleOptions, options))

    def finish(self) -> Reply:
        for _ in self.pieces(streamed=False):
            pass
        return self._reply

    def pieces(self, *, streamed: bool = True) -> Generator[memoryview, None, None]:
        """The reply's `data` as it comes."""
        try:
            while True:
                stream = self._start()
                joiner = Joiner(self._method.reply, streamed=streamed)
                with stream.ending_with(self._attempts.cancellation):
                    self._send(stream)
                    while isinstance(outcome := stream.read(), bytes):
                        for piece in self._receive(joiner, outcome):
                            self.observer.handed_over = True
                            yield piece
                if outcome is None:
                    self._reply = joiner.finish()
                    return
                self._wait_or_raise(self._attempts.explained(outcome))
        finally:
            self.observer.close()

    def _start(self) -> transport.Stream:
        timeout = self._attempts.begin()
        self.observer.begin_attempt(self._parts.total_bytes if self._stream is None else None)
        whole = next(iter(self._parts)).data if self._parts.is_whole else None
        return self._session.channel.start(self._method.path, self._session.headers(), timeout, whole)

    def _send(self, stream: transport.Stream) -> None:
        if self._parts.is_whole:
            self.observer.sent(self._parts.total_bytes)
            return
        if not self._write(stream, self._parts):
            return
        if self._stream is not None:
            if not self._write(stream, self._read_so_far):
                return
            for part in self._stream:
                self._remember(part)
                if not self._write(stream, [part]):
                    return
            stream.write(b"")
        stream.end_writes()

    def _parts_of(self, pieces: Iterator[memoryview]) -> Iterator[Part]:
        for piece in pieces:
            for part in self._parts.of_stream(piece):
                yield part

    def _remember(self, part: Part) -> None:
        """The caller's stream cannot be read twice, and a refusal comes only after its first parts have gone."""
        self._bytes_read += len(part.data)
        if self._bytes_read <= _MOST_BYTES_TO_REPEAT:
            self._read_so_far.append(part)
        else:
            self._read_so_far.clear()
            self.observer.handed_over = True

    def _write(self, stream: transport.Stream, parts: Iterable[Part]) -> bool:
        for part in parts:
            if not stream.write(part.data):
                return False
            self.observer.sent(part.payload_bytes)
        return True

    def _receive(self, joiner: Joiner, part: bytes) -> list[memoryview]:
        events, pieces = joiner.add(part)
        for event in events:
            self.observer.event(event)
        self.observer.received(*joiner.progress())
        return pieces

    def _wait_or_raise(self, error: KnasterError) -> None:
        wait = None if self.observer.handed_over else self._attempts.wait_after(error, repeatable=self._repeatable)
        if wait is None:
            error.output = self.observer.output()
            raise error
        transport.sleep(wait, self._attempts.cancellation)
