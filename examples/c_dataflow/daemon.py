"""A client of the public gRPC API, with messages made from proto/ at run time, and a private daemon."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from c_dataflow.problem import pack, unpack
from c_dataflow.program import Error

ROOT = Path(__file__).resolve().parents[2]
_PART_BYTES = 1 << 20
_START_SECONDS = 60
# A problem outlives a run that was killed by at most this long.
_EXPIRY_SECONDS = 60
_RENEWAL_SECONDS = 10.0

Pair = tuple[int, int]


class Step(NamedTuple):
    node: int
    fact: int
    # SEED, EDGE, CALL or RETURN.
    move: str


@cache
def _descriptors() -> descriptor_pool.DescriptorPool:
    files = ["knaster/v1/dataflow.proto", "knaster/v1/images.proto"]
    command = ["protoc", "--proto_path=.", "--include_imports", "--descriptor_set_out=/dev/stdout", *files]
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(subprocess.check_output(command, cwd=ROOT / "proto")).file:
        pool.Add(file)
    return pool


class Client:
    def __init__(self, address: str, workspace: str = "default") -> None:
        self._address = address
        self._cleanup = ExitStack()
        self._channel = self._cleanup.enter_context(grpc.insecure_channel(_target(address, self._cleanup)))
        self._metadata = [("knaster-workspace", workspace)]
        # Of the last solve.
        self.backend = ""

    def close(self) -> None:
        self._cleanup.close()

    @contextmanager
    def uploaded(self, global_count: int, columns: Mapping[str, Sequence[int]]) -> Iterator[str]:
        """Keeps the problem resident, under a name that no other run has, and never on the daemon's disk."""
        name = f"c-dataflow-{uuid.uuid4()}"
        change = {"retention": {"durable": False, "expiry_seconds": _EXPIRY_SECONDS}}
        parts = [{"name": name, "change": change, "problem": {"global_count": global_count}}]
        parts += [{"problem": {key: part}} for key, column in columns.items() for part in _cut(column)]
        self._call("DataflowService", "UploadProblem", parts)
        ended = threading.Event()
        threading.Thread(target=self._renew, args=(name, ended), daemon=True).start()
        try:
            yield name
        finally:
            ended.set()
            with suppress(Error):
                self._call("ImageService", "DeleteImage", [{"name": name}])

    def holding(self, name: str, nodes: Sequence[int]) -> set[Pair]:
        """The (node, fact) pairs that hold at the nodes."""
        replies = self._solve([{"name": name}, *({"nodes": {"packed": part}} for part in _cut(nodes))])
        return set(_pairs([reply.pairs for reply in replies]))

    def witnesses(self, name: str, pairs: Sequence[Pair]) -> list[list[Step]]:
        parts: list[dict[str, Any]] = [{"name": name, "format": "SOLUTION_FORMAT_NONE"}]
        for key, column in zip(("nodes", "facts"), zip(*pairs, strict=True), strict=True):
            parts += [{"explain": {key: {"packed": part}}} for part in _cut(column)]
        replies = [reply.witnesses for reply in self._solve(parts)]
        names = _descriptors().FindEnumTypeByName("knaster.v1.WitnessMove").values_by_number
        moves = (names[move].name.removeprefix("WITNESS_MOVE_") for reply in replies for move in reply.moves)
        visited = _pairs([reply.steps for reply in replies])
        steps = (Step(*pair, move) for pair, move in zip(visited, moves, strict=True))
        return [list(islice(steps, count)) for reply in replies for count in reply.step_counts]

    def _renew(self, name: str, ended: threading.Event) -> None:
        while not ended.wait(_RENEWAL_SECONDS):
            # The next solve reports a lost problem. ValueError is for a channel that was closed meanwhile.
            with suppress(Error, ValueError):
                self._call("ImageService", "GetImage", [{"name": name, "renew": True}])

    def _solve(self, parts: Sequence[Mapping[str, Any]]) -> list[Any]:
        replies = self._call("DataflowService", "Solve", parts)
        backends = _descriptors().FindEnumTypeByName("knaster.v1.Backend").values_by_number
        self.backend = backends[replies[-1].statistics.backend].name.removeprefix("BACKEND_").lower()
        return replies

    def _call(self, service: str, name: str, parts: Sequence[Mapping[str, Any]]) -> list[Any]:
        """Sends the parts of one message, and returns those of the reply."""
        method = _descriptors().FindMethodByName(f"knaster.v1.{service}.{name}")
        request, reply = (message_factory.GetMessageClass(kind) for kind in (method.input_type, method.output_type))
        requests = [request(**part) for part in parts]
        # One part lets the daemon see that the problem is small.
        if sum(each.ByteSize() for each in requests) <= _PART_BYTES:
            requests = [request.FromString(b"".join(each.SerializeToString() for each in requests))]
        for each in requests[:-1]:
            each.framing.more = True
        # On the wire a plain call is a stream of one message.
        call = self._channel.stream_stream(f"/knaster.v1.{service}/{name}", request.SerializeToString, reply.FromString)
        try:
            return list(call(iter(requests), metadata=self._metadata))
        except grpc.RpcError as error:
            raise Error(f"{name} at {self._address} failed with {error.code().name}: {error.details()}") from None


def _target(address: str, cleanup: ExitStack) -> str:
    """gRPC reads a socket's path as a URI, and splits it at commas, even at escaped ones."""
    if not address.startswith("unix:"):
        return address
    path = address.removeprefix("unix:")
    if "," in path:
        link = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="knaster-", dir="/tmp")), "socket")
        link.symlink_to(Path(path).absolute())
        path = str(link)
    return "unix:" + quote(os.fsencode(path), safe="")


def _cut(column: Iterable[int]) -> list[bytes]:
    data = pack(column)
    return [data[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)]


def _pairs(parts: Sequence[Any]) -> Iterator[Pair]:
    nodes, facts = b"".join(part.nodes.packed for part in parts), b"".join(part.facts.packed for part in parts)
    return zip(unpack(nodes), unpack(facts), strict=True)


def find_daemon() -> Path:
    built = ROOT / "bazel-bin/server/knasterd"
    if found := shutil.which(built) or shutil.which("knasterd"):
        return Path(found)
    raise Error("there is no knasterd; run ./dev bazel build //server:knasterd, or give --daemon or --server")


@contextmanager
def private_daemon(program: Path, backend: str, *flags: str) -> Iterator[str]:
    """Yields its address."""
    # TMPDIR may be too long a path for a Unix socket.
    with tempfile.TemporaryDirectory(prefix="knaster-", dir="/tmp") as folder, tempfile.TemporaryFile("w+") as log:
        path = f"{folder}/socket"
        command = [str(program.absolute()), "--listen", f"unix:{path}", "--backend", backend, "--exit-with-stdin"]
        process = subprocess.Popen([*command, *flags], stdin=subprocess.PIPE, stdout=log, stderr=log)
        try:
            if not _comes_to_listen(process, path):
                log.seek(0)
                raise Error(f"{program} did not start\n{log.read()}".rstrip())
            yield f"unix:{path}"
        finally:
            process.kill()
            process.communicate()


def _comes_to_listen(process: subprocess.Popen[bytes], path: str) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0:
                return True
        time.sleep(0.01)
    return False
