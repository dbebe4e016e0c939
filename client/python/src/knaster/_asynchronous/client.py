"""The client: the daemon itself, uploads, and the calls that need no image."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from numpy.typing import ArrayLike, DTypeLike
from typing_extensions import Self, Unpack

from .._columns import to_array
from .._daemon import Daemon
from .._data.dataflow import DataflowProblem, ExplodeResult, ExplodeRules
from .._data.egraph import CompactUnionsResult, EGraph
from .._data.facts import DownloadedFacts, FactColumn
from .._data.graph import Graph
from .._data.info import CallInfo, DaemonInfo, ImageInfo, ImageResult, WorkspaceInfo
from .._data.pairs import ClassPairs, PairsLike
from .._data.regions import Regions
from .._errors import UnavailableError
from .._formats.graphs import ForeignGraph, to_graph
from .._options import CallOptions, ChangeOptions, IdFormat, format_word
from .._retries import remaining
from .._settings import Endpoint, Settings, StrPath, Tls
from .._transport import asynchronous as transport
from .._transport.shared import view_of
from .._wire.decoding import decode, decode_message
from .egraphs import EGraphImage
from .graphs import GraphImage
from .images import BufferImage, Image, ProgramImage
from .problems import ProblemImage
from .programs import ProgramCalls
from .regions import RegionCalls, RegionsImage
from .rules import RuleCalls
from .session import Call, Session

Handle = TypeVar("Handle", bound=Image)
_SERVING = 1


class Client(RuleCalls, RegionCalls, ProgramCalls):
    """Comes from `connect` or `local`. Any number of threads or tasks may share it.

    An upload returns a handle. It replaces an image of its kind that has its name, and with `replace` one of any kind.
    """

    _name = ""

    def __init__(self, session: Session, *, owner: bool = True) -> None:
        super().__init__(session)
        self._owner = owner

    def __repr__(self) -> str:
        return f"Client({self.address!r}, workspace={self.workspace!r})"

    @property
    def address(self) -> str:
        return self._session.channel.endpoint.address

    @property
    def workspace(self) -> str:
        return self._session.workspace or "default"

    def in_workspace(self, workspace: str | None) -> "Client":
        """A client for another workspace, on the same connection. Closing it does nothing."""
        return Client(self._session.with_settings(workspace=workspace), owner=False)

    def on_device(self, device: str | None) -> "Client":
        """The same for `cpu`, `cuda` or `cuda:N`. The images that its calls use move there."""
        return Client(self._session.with_settings(device=device), owner=False)

    async def close(self) -> None:
        """Cancels the calls in progress, and ends a private daemon."""
        if self._owner:
            await self._session.channel.close()
            if self._session.daemon is not None:
                await transport.run_blocking(self._session.daemon.stop)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def info(self, **options: Unpack[CallOptions]) -> DaemonInfo:
        return decode(DaemonInfo, await self._session.read("GetInfo", options))

    async def check_health(self, **options: Unpack[CallOptions]) -> None:
        """Raises `UnavailableError` unless the daemon is serving."""
        if (await self._session.read("Check", options)).message.value != _SERVING:
            raise UnavailableError(f"knasterd at {self.address} is not serving")

    async def list_workspaces(self, **options: Unpack[CallOptions]) -> list[WorkspaceInfo]:
        """Those that have images, in byte order of their names."""
        entries = await self._all_pages("ListWorkspaces", "workspaces", options)
        return [decode_message(WorkspaceInfo, entry) for entry in entries]

    async def list_calls(self, **options: Unpack[CallOptions]) -> list[CallInfo]:
        """The calls in progress, oldest first, in every workspace that the token may read."""
        return [decode_message(CallInfo, entry) for entry in await self._all_pages("ListCalls", "calls", options)]

    async def cancel_call(self, id: str, **options: Unpack[CallOptions]) -> None:
        """Stops a call of `list_calls`, whoever made it. Raises `NotFoundError` if it has ended."""
        await self._session.read("CancelCall", options, id=id)

    async def list_images(self, prefix: str = "", **options: Unpack[CallOptions]) -> list[ImageInfo]:
        """In byte order of their names."""
        entries = await self._all_pages("ListImages", "images", options, prefix=prefix)
        return [decode_message(ImageInfo, entry) for entry in entries]

    def image(self, name: str) -> Image:
        """The handle of an image of any kind."""
        return Image(self._session, name)

    def egraph(self, name: str) -> EGraphImage:
        """The handle of an e-graph. Its calls make none: `create_egraph` and `upload_egraph` do."""
        return EGraphImage(self._session, name)

    def graph(self, name: str) -> GraphImage:
        return GraphImage(self._session, name)

    def problem(self, name: str) -> ProblemImage:
        return ProblemImage(self._session, name)

    def regions(self, name: str) -> RegionsImage:
        return RegionsImage(self._session, name)

    def buffer(self, name: str) -> BufferImage:
        return BufferImage(self._session, name)

    def program(self, name: str) -> ProgramImage:
        return ProgramImage(self._session, name)

    async def create_egraph(self, name: str, **options: Unpack[ChangeOptions]) -> EGraphImage:
        """Makes an empty e-graph. A name in use is an `AbortedError`, unless `replace` or `expected_version` is set."""
        if options.get("expected_version") is None and not options.get("replace"):
            options["expected_version"] = 0
        return await self.upload_egraph(name, EGraph(), **options)

    async def upload_egraph(self, name: str, egraph: EGraph, **options: Unpack[ChangeOptions]) -> EGraphImage:
        """Keeps the rows as they are, whether or not they are closed under congruence."""
        return await self._upload(EGraphImage, "UploadEGraph", name, options, egraph=egraph)

    async def upload_facts(
        self,
        name: str,
        table: str,
        columns: Iterable[FactColumn],
        *,
        types: Sequence[str] | None = None,
        rows: int | None = None,
        **options: Unpack[ChangeOptions],
    ) -> ImageResult:
        """`EGraphImage.upload_facts` on the e-graph of this name."""
        return await self.egraph(name).upload_facts(table, columns, types=types, rows=rows, **options)

    async def download_facts(self, name: str, table: str, **options: Unpack[CallOptions]) -> DownloadedFacts:
        """`EGraphImage.download_facts` on the e-graph of this name."""
        return await self.egraph(name).download_facts(table, **options)

    async def upload_graph(
        self, name: str, graph: Graph | ForeignGraph, **options: Unpack[ChangeOptions]
    ) -> GraphImage:
        """Also takes what `Graph.from_scipy` and `Graph.from_networkx` do."""
        return await self._upload(GraphImage, "UploadGraph", name, options, graph=to_graph(graph))

    async def upload_problem(
        self, name: str, problem: DataflowProblem, **options: Unpack[ChangeOptions]
    ) -> ProblemImage:
        return await self._upload(ProblemImage, "UploadProblem", name, options, problem=problem)

    async def upload_regions(self, name: str, regions: Regions, **options: Unpack[ChangeOptions]) -> RegionsImage:
        return await self._upload(RegionsImage, "UploadRegions", name, options, regions=regions)

    async def upload_buffer(
        self,
        name: str,
        data: transport.Source | ArrayLike,
        dtype: DTypeLike | None = None,
        **options: Unpack[ChangeOptions],
    ) -> BufferImage:
        """Takes an array, bytes, an open binary file, or an iterable of pieces. `dtype` converts an array or a list."""
        source = data if dtype is None else to_array(data, dtype, "data")
        return await self._upload_data(BufferImage, "UploadBuffer", name, source, options)

    async def import_image(
        self, name: str, data: transport.Source, *, keep_version: bool = False, **options: Unpack[ChangeOptions]
    ) -> Image:
        """Takes an export as an array or bytes, as an open binary file, or in pieces."""
        return await self._upload_data(Image, "ImportImage", name, data, options, keep_version=keep_version)

    async def compact_unions(
        self, pairs: PairsLike, *, format: IdFormat = "ids", **options: Unpack[CallOptions]
    ) -> CompactUnionsResult:
        """Turns any pairs of classes into canonical rewrites."""
        fields = {"pairs": ClassPairs._of(pairs, "pairs"), "id_format": format_word(format)}
        return decode(CompactUnionsResult, await self._session.read("CompactUnions", options, **fields))

    async def explode(
        self, rules: ExplodeRules, *, omit_csr: bool = False, keep: str | None = None, **options: Unpack[ChangeOptions]
    ) -> ExplodeResult:
        """Builds the exploded supergraph. `keep` makes it a graph image."""
        reply = await self._session.read_and_keep("Explode", keep, options, rules=rules, omit_csr=omit_csr)
        return decode(ExplodeResult, reply)

    async def _upload(self, kind: type[Handle], rpc: str, name: str, options: ChangeOptions, **fields: Any) -> Handle:
        return kind(self._session, name, await self._session.change(rpc, options, name=name, **fields))

    async def _upload_data(
        self, kind: type[Handle], rpc: str, name: str, data: object, options: ChangeOptions, **fields: Any
    ) -> Handle:
        if (view := view_of(data)) is not None:
            return await self._upload(kind, rpc, name, options, data=[view], **fields)
        fields |= {"name": name, "change": self._session.change_fields(options)}
        call = Call(self._session, rpc, fields, options, ChangeOptions, stream=transport.pieces(data))
        return kind(self._session, name, await call.finish())

    async def _all_pages(self, rpc: str, field: str, options: CallOptions, **fields: Any) -> list[Any]:
        entries: list[Any] = []
        pages, token = remaining(options), ""
        while True:
            page = (await self._session.read(rpc, next(pages), page_token=token, **fields)).message
            entries += getattr(page, field)
            if not (token := page.next_page_token):
                return entries


def connect(
    address: str | None = None,
    *,
    workspace: str | None = None,
    device: str | None = None,
    token: str | None = None,
    token_file: StrPath | None = None,
    tls: Tls | bool | None = None,
    insecure: bool = False,
    attempts: int = 5,
) -> Client:
    """A client of the daemon at `HOST:PORT` or `unix:PATH`. It does not wait for the daemon.

    Without an address, the KNASTER_ variables give it, and whatever else is not set here. `insecure` lets a token
    travel in plaintext beyond loopback. `attempts` is how often a call may be tried.
    """
    settings = Settings(
        address=address,
        workspace=workspace,
        device=device,
        token=token,
        token_file=token_file,
        tls=tls,
        insecure=insecure,
    ).completed()
    return Client(Session(transport.Channel(Endpoint(settings)), attempts, settings.workspace, settings.device))


async def local(
    program: StrPath | None = None,
    *,
    flags: Sequence[str] = (),
    log: StrPath | None = None,
    start_timeout: float = 60,
) -> Client:
    """Starts a private daemon, which ends with the client and its handles, or with this process.

    `program` is knasterd: by default that of the platform wheel, or else that on PATH. It gets the `flags`, such as
    `["--backend", "cpu"]`, and writes its standard error to the file `log`.
    """
    daemon = await transport.run_blocking(lambda: Daemon(program, flags, log, start_timeout))
    channel = transport.Channel(Endpoint(Settings(address=daemon.address)))
    return Client(Session(channel, attempts=5, workspace=None, device=None, daemon=daemon))
