// What the daemon tells of itself, of images and of calls. "unknown" stands for a value of a later release, or none.
import type { Retention } from "./options.js";

export type Backend = "cpu" | "cuda" | "unknown";

export interface CommonImageInfo {
  name: string;
  /** One more with each change. A new image begins above every version that its name has had. */
  version: number;
  sizeBytes: number;
  retention: Retention;
  residence: "device" | "host" | "disk" | "unknown";
  /** `cpu` or `cuda:N`, if it is on a device. */
  deviceId: string;
  replacedVersion: number;
  /** Empty, unless a change put this image in the place of another: then an `ImageKind`, or `damaged`. */
  replacedKind: string;
}

export interface InfoByKind {
  egraph: EGraphInfo;
  graph: GraphInfo;
  buffer: BufferInfo;
  program: ProgramInfo;
  regions: RegionsInfo;
  dataflow: DataflowInfo;
}

export type ImageKind = keyof InfoByKind;

/** `kind` names the one field of `InfoByKind` that is set, and a test of it narrows the type. */
export type ImageInfo = CommonImageInfo &
  Partial<InfoByKind> &
  ({ [Kind in ImageKind]: { kind: Kind } & Pick<InfoByKind, Kind> }[ImageKind] | { kind: "unknown" });

export interface EGraphInfo {
  rows: number;
  classes: number;
  /** No two rows are equal. */
  canonical: boolean;
  /** This id and those above it are free for new classes. */
  nextClassId: number;
  namedOps: number;
  literals: number;
  /** It has egglog's declarations or literals, so only rules may change it. */
  hasEgglogState: boolean;
}

export interface GraphInfo {
  nodes: number;
  edges: number;
  hasKinds: boolean;
  hasSites: boolean;
  hasNodeNames: boolean;
  firstNodeNumber: number;
}

export interface BufferInfo {
  lengthBytes: number;
  /** A dispatch failed while it wrote in place. The buffer can only be replaced or deleted. */
  invalid: boolean;
}

export interface ProgramInfo {
  nodes: number;
}

export interface RegionsInfo {
  rows: number;
  namedPatterns: number;
}

export interface DataflowInfo {
  procedures: number;
  nodes: number;
  edges: number;
  calls: number;
  globals: number;
  localFacts: number;
  seeds: number;
  backward: boolean;
  unbalancedReturns: boolean;
  summarizedContexts: number;
}

/** What a call cost. */
export interface Statistics {
  backend: Backend;
  device: string;
  deviceId: string;
  queueSeconds: number;
  runSeconds: number;
  launches: number;
  hostWaits: number;
  bytesToDevice: number;
  bytesFromDevice: number;
  cacheHits: number;
  imagesLoaded: number;
  /** The reply repeats that of an earlier change with the same request id. */
  replayed: boolean;
  /** The daemon has a GPU, but began the call on the CPU, which is quicker for such data. */
  choseCpu: boolean;
  /** The image outgrew the CPU, before the call or between two of its iterations. */
  movedToGpu: boolean;
  /** How often the call gave its memory up to other calls, and began again. */
  restarts: number;
}

export interface Result {
  statistics: Statistics;
}

export interface ImageResult extends Result {
  /** The image as the call left it. */
  image: ImageInfo;
}

export interface KeptResult extends Result {
  /** The image that `keep` made. */
  kept?: ImageInfo;
}

export interface DaemonInfo {
  version: string;
  /** The GPUs in use, and then the CPU. */
  devices: DeviceInfo[];
  caches: CacheInfo[];
  runningJobs: number;
  queuedJobs: number;
  /** Caches, jobs, storage and the memory used are left out, since the token may not read every workspace. */
  usageWithheld: boolean;
  workspace: WorkspaceInfo;
  /** Images may be durable. */
  canStore: boolean;
  storage: StorageInfo;
}

export interface DeviceInfo {
  id: string;
  backend: Backend;
  name: string;
  processors: number;
  memoryUsedBytes: number;
  memoryPeakBytes: number;
  memoryLimitBytes: number;
}

export interface CacheInfo {
  name: string;
  entries: number;
  sizeBytes: number;
  hits: number;
  misses: number;
  evictions: number;
}

export interface WorkspaceInfo {
  name: string;
  images: number;
  sizeBytes: number;
  quotaImages?: number;
  quotaBytes?: number;
}

export interface StorageInfo {
  imagesOnDevice: number;
  imagesOnHost: number;
  imagesOnDisk: number;
  durableImages: number;
  durableBytes: number;
  evictedHostBytes: number;
  evictedDiskBytes: number;
  evictions: number;
  loads: number;
  expirations: number;
  damagedFiles: number;
  mendedFiles: number;
}

/** A call in progress. */
export interface CallInfo {
  /** What `cancelCall` takes. */
  id: string;
  /** As in `GraphService/Reach`. */
  method: string;
  workspace: string;
  ageSeconds: number;
  memoryBytes: number;
  /** `receiving`, `queued`, `waiting for memory`, `running` or `sending`. */
  phase: string;
  receivedBytes: number;
  sentBytes: number;
  iterations: number;
  rows: number;
  requestId: string;
  tokenName: string;
}
