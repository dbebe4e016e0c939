"""What the daemon says about itself, its images and a call's cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """What a call cost."""

    backend: str
    device: str
    device_id: str
    queue_seconds: float
    run_seconds: float
    launches: int
    host_waits: int
    bytes_to_device: int
    bytes_from_device: int
    cache_hits: int
    images_loaded: int
    replayed: bool
    """The reply repeats that of an earlier change with the same request id."""
    chose_cpu: bool
    """The daemon has a GPU, but began the call on the CPU, which is quicker for such data."""
    moved_to_gpu: bool
    """The image outgrew the CPU, before the call or between two of its iterations."""
    restarts: int
    """How often the call gave its memory up to other calls, and began again."""


@dataclass(frozen=True, kw_only=True)
class Retention:
    durable: bool
    pinned: bool
    expiry_seconds: int
    """0 means never."""


@dataclass(frozen=True, kw_only=True)
class EGraphInfo:
    rows: int
    classes: int
    canonical: bool
    next_class_id: int
    named_ops: int
    literals: int
    has_egglog_state: bool


@dataclass(frozen=True, kw_only=True)
class GraphInfo:
    nodes: int
    edges: int
    has_kinds: bool
    has_sites: bool
    has_node_names: bool
    first_node_number: int


@dataclass(frozen=True, kw_only=True)
class BufferInfo:
    length_bytes: int
    invalid: bool


@dataclass(frozen=True, kw_only=True)
class ProgramInfo:
    nodes: int


@dataclass(frozen=True, kw_only=True)
class RegionsInfo:
    rows: int
    named_patterns: int


@dataclass(frozen=True, kw_only=True)
class DataflowInfo:
    procedures: int
    nodes: int
    edges: int
    calls: int
    globals: int
    local_facts: int
    seeds: int
    backward: bool
    unbalanced_returns: bool
    summarized_contexts: int


@dataclass(frozen=True, kw_only=True)
class ImageInfo:
    """Of the kinds, one is set, or none for a kind that is newer than this package."""

    name: str
    version: int
    size_bytes: int
    retention: Retention
    residence: str
    """`device`, `host` or `disk`."""
    device_id: str
    replaced_version: int
    replaced_kind: str
    """Only from a change that put this image in the place of another: `graph`, `egraph` and so on, or `damaged`."""
    egraph: EGraphInfo | None
    graph: GraphInfo | None
    buffer: BufferInfo | None
    program: ProgramInfo | None
    regions: RegionsInfo | None
    dataflow: DataflowInfo | None


@dataclass(frozen=True, kw_only=True)
class WorkspaceInfo:
    name: str
    images: int
    size_bytes: int
    quota_images: int | None
    quota_bytes: int | None


@dataclass(frozen=True, kw_only=True)
class StorageInfo:
    images_on_device: int
    images_on_host: int
    images_on_disk: int
    durable_images: int
    durable_bytes: int
    evicted_host_bytes: int
    evicted_disk_bytes: int
    evictions: int
    loads: int
    expirations: int
    damaged_files: int
    mended_files: int


@dataclass(frozen=True, kw_only=True)
class CallInfo:
    """A call in progress."""

    id: str
    """What `cancel_call` takes."""
    method: str
    workspace: str
    age_seconds: float
    memory_bytes: int
    phase: str
    """`receiving`, `queued`, `waiting for memory`, `running` or `sending`."""
    received_bytes: int
    sent_bytes: int
    iterations: int
    rows: int
    request_id: str
    token_name: str


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    id: str
    backend: str
    name: str
    processors: int
    memory_used_bytes: int
    memory_peak_bytes: int
    memory_limit_bytes: int


@dataclass(frozen=True, kw_only=True)
class CacheInfo:
    name: str
    entries: int
    size_bytes: int
    hits: int
    misses: int
    evictions: int


@dataclass(frozen=True, kw_only=True)
class DaemonInfo:
    version: str
    devices: list[DeviceInfo]
    caches: list[CacheInfo]
    running_jobs: int
    queued_jobs: int
    usage_withheld: bool
    workspace: WorkspaceInfo
    can_store: bool
    storage: StorageInfo


@dataclass(kw_only=True, eq=False)
class Result:
    """What every call that runs on a device returns."""

    statistics: Statistics


@dataclass(kw_only=True, eq=False)
class ImageResult(Result):
    image: ImageInfo
    """As the call saw it or left it."""


@dataclass(kw_only=True, eq=False)
class Contents(ImageResult):
    """A buffer's elements, or an export's bytes."""

    data: NDArray[Any]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.data, dtype) if copy else np.asarray(self.data, dtype)
