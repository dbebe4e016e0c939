// Directed graphs. docs/graphs.md defines the queries, and graph.proto has the details of each field.
import type { Column, IdFormat, IdList, Ids, Input } from "./columns.js";
import { GraphService } from "./generated/knaster/v1/graph_pb.js";
import { Image } from "./images.js";
import type { ImageResult, KeptResult } from "./info.js";
import type { CallOptions, ChangeOptions, DownloadOptions, IdOptions, Keep } from "./options.js";

/** Either CSR (`offsets` and `targets`) or an edge list (`sources` and `targets`). A download is CSR. */
export interface Graph {
  nodeCount?: number;
  offsets: BigUint64Array;
  sources: Uint32Array;
  targets: Uint32Array;
  /** A mask for each edge. Empty when all are 1. */
  kinds: Uint32Array;
  /** For each edge, k for a call at site k, -k for a return to it, and 0 for neither. */
  sites: Int32Array;
  nodeNames: string[];
  /** The names of bit 0, 1, 2 and so on of a kind. */
  kindNames: string[];
  /** The names of site 1, 2, 3 and so on. */
  siteNames: string[];
  /** Without `nodeNames`, node i is named i + firstNodeNumber. */
  firstNodeNumber: number;
}

export type GraphInput = Input<Graph>;

export interface DownloadGraphResult extends ImageResult {
  graph: Graph;
}

/** A list, a bitset of u32 words with the low bit first, or the name of a buffer that holds such a bitset. */
export type NodeSet = Ids | { bitset: Column } | { buffer: string };

/** With "none", a result has only its counts. */
export type NodeSetFormat = IdFormat | "bitset" | "none";

/** An edge passes when its kind shares a bit with `allowMask`, or has one that `allowNames` lists. */
export interface EdgeFilter {
  allowMask?: number;
  allowNames?: readonly string[];
}

export interface TraversalOptions<Format extends NodeSetFormat = "ids"> extends CallOptions {
  /** By default every edge passes. */
  filter?: EdgeFilter;
  /** By default "ids". */
  format?: Format;
}

export interface NodeSetResult<Format extends NodeSetFormat = "ids"> extends ImageResult, KeptResult {
  /** With the format "ids" or "names", in ascending order of id. */
  nodes: IdList<Format>;
  /** With the format "bitset". */
  bitset: Uint32Array;
  nodeCount: number;
}

export interface StepOptions<Format extends NodeSetFormat = "ids"> extends TraversalOptions<Format> {
  /** Pulls when the frontier has this share of the nodes, from 0 to 100. By default edge counts decide. */
  denseThresholdPct?: number;
  /** Keeps the result as a bitset in a buffer. */
  keep?: Keep;
  /** Adds the targets to what that buffer holds. */
  accumulate?: boolean;
}

export interface StepResult<Format extends NodeSetFormat = "ids"> extends NodeSetResult<Format> {
  method: "push" | "pull" | "unknown";
}

export interface ReachabilityOptions<Format extends NodeSetFormat = "ids"> extends TraversalOptions<Format> {
  /** Follows edges from target to source. */
  backward?: boolean;
  maxDepth?: number;
  /** Follows only paths on which each return matches its call. There are no depths then. */
  matchedCalls?: boolean;
}

export interface ReachOptions<Format extends NodeSetFormat = "ids"> extends ReachabilityOptions<Format> {
  withDepths?: boolean;
  /** Keeps the result as a bitset in a buffer. */
  keep?: Keep;
}

export interface ReachResult<Format extends NodeSetFormat = "ids"> extends NodeSetResult<Format> {
  /** On request, one for each reached node. Sources are 0. */
  depths: Uint32Array;
  maxDepth: number;
}

export interface FindPathOptions<Format extends IdFormat = "ids"> extends IdOptions<Format> {
  filter?: EdgeFilter;
}

export interface FindPathResult<Format extends IdFormat = "ids"> extends ImageResult {
  found: boolean;
  /** From a source to the target. */
  nodes: IdList<Format>;
}

export interface BatchReachOptions<Format extends NodeSetFormat = "ids"> extends ReachabilityOptions<Format> {
  /** Search i starts from the sources between offsets i and i + 1. By default each source has its own. */
  sourceOffsets?: Column;
  /** The nodes that the result is about. By default all. */
  sinks?: Ids;
}

export interface BatchReachResult<Format extends NodeSetFormat = "ids"> extends ImageResult {
  /** How many sinks each search reaches. */
  counts: BigUint64Array;
  /** With the format "ids" or "names": the sinks of each search in turn. */
  nodes: IdList<Format>;
  /** With the format "bitset": a row of ceil(sinks / 32) words for each search. */
  table: Uint32Array;
}

export interface EdgeList {
  sources: Ids;
  targets: Ids;
  kinds?: Column;
  sites?: Column;
  /** What the bits of `kinds` and the numbers of `sites` stand for here. */
  kindNames?: readonly string[];
  siteNames?: readonly string[];
}

export interface GraphEdit {
  /** Applied first. */
  remove?: EdgeList;
  /** An entry of `remove` that matches no edge is no error. */
  ignoreMissing?: boolean;
  /** A name that the graph lacks makes a new node, kind or site. */
  add?: EdgeList;
  /** Nodes that get the next ids: by name if the graph's nodes have names, and else by count. */
  newNodeNames?: readonly string[];
  newNodeCount?: number;
}

export interface EditGraphResult extends ImageResult {
  removedEdges: number;
  addedEdges: number;
  addedNodes: number;
}

type WithNodeSet<Reply extends NodeSetResult<NodeSetFormat>> = Omit<Reply, "nodes" | "bitset"> & {
  nodes: { ids: Reply["nodes"]; bitset: Uint32Array };
};

function widen(depths: Uint8Array, width: number): Uint32Array {
  if (width === 4) return new Uint32Array(depths.buffer);
  return new Uint32Array(width === 2 ? new Uint16Array(depths.buffer) : depths);
}

const { method } = GraphService;

/** A resident directed graph. */
export class GraphImage extends Image {
  download(options?: DownloadOptions): Promise<DownloadGraphResult> {
    return this.call(method.downloadGraph, { ...options });
  }

  /** The targets of the edges that leave the frontier: one hop. */
  async step<Format extends NodeSetFormat = "ids">(
    frontier: NodeSet,
    options?: StepOptions<Format>,
  ): Promise<StepResult<Format>> {
    const { nodes, ...result } = await this.call<WithNodeSet<StepResult<Format>>>(method.step, {
      ...options,
      frontier,
    });
    return { ...result, nodes: nodes.ids, bitset: nodes.bitset };
  }

  /** All that the sources reach, themselves included. */
  async reach<Format extends NodeSetFormat = "ids">(
    sources: NodeSet,
    options?: ReachOptions<Format>,
  ): Promise<ReachResult<Format>> {
    type Reply = Omit<WithNodeSet<ReachResult<Format>>, "depths"> & { depths: Uint8Array; depthBytes: number };
    const fields = { ...options, sources, narrowDepths: options?.withDepths };
    const { nodes, depths, depthBytes, ...result } = await this.call<Reply>(method.reach, fields);
    return { ...result, nodes: nodes.ids, bitset: nodes.bitset, depths: widen(depths, depthBytes) };
  }

  /** A shortest path from any of the sources. */
  findPath<Format extends IdFormat = "ids">(
    sources: NodeSet,
    target: number | string,
    options?: FindPathOptions<Format>,
  ): Promise<FindPathResult<Format>> {
    return this.call(method.findPath, { ...options, sources, target: [target] });
  }

  /** Many independent searches, which share their passes over the graph. */
  batchReach<Format extends NodeSetFormat = "ids">(
    sources: Ids,
    options?: BatchReachOptions<Format>,
  ): Promise<BatchReachResult<Format>> {
    return this.call(method.batchReach, { ...options, sources });
  }

  /** Removes and adds edges and nodes. */
  edit(edit: GraphEdit, options?: ChangeOptions): Promise<EditGraphResult> {
    return this.call(method.editGraph, { ...options, ...edit });
  }
}
