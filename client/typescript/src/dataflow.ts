// IFDS problems. docs/dataflow.md defines them, and dataflow.proto has the details of each field.
import type { Column, IdFormat, IdList, Ids, Input } from "./columns.js";
import { DataflowService } from "./generated/knaster/v1/dataflow_pb.js";
import { Image } from "./images.js";
import type { ImageResult, KeptResult } from "./info.js";
import type { CallOptions, DownloadOptions, Keep } from "./options.js";

/** Each column holds its tuples back to back. */
export interface ExplodeRules {
  numProcs: number;
  blocksPerProc: number;
  factsPerProc: number;
  /** (procedure, source block, target block) */
  intraEdges?: Column;
  /** (source procedure, source block, target procedure, target block) */
  interEdges?: Column;
  /** (procedure, block, fact) */
  flowGen?: Column;
  flowKill?: Column;
}

export interface ExplodeOptions extends CallOptions {
  /** Keeps the result as a graph. */
  keep?: Keep;
  /** Sends only the counts. */
  omitCsr?: boolean;
}

export interface ExplodeResult extends KeptResult {
  nodeCount: number;
  edgeCount: number;
  rowPtr: BigUint64Array;
  colIdx: Uint32Array;
}

/** Fact 0 is the zero fact. The globals follow it, and then a procedure's own. Tuples lie back to back. */
export interface DataflowProblem {
  globalCount: number;
  backward: boolean;
  unbalancedReturns: boolean;
  /** These three have one entry for each procedure. */
  nodeCounts: Uint32Array;
  localFactCounts: Uint32Array;
  entries: Uint32Array;
  exits: Uint32Array;
  /** (from, to, function) */
  edges: Uint32Array;
  /** (site, callee, return node, function in, function out) */
  calls: Uint32Array;
  /** (function, from fact, to fact) */
  flows: Uint32Array;
  /** (function, fact) */
  kills: Uint32Array;
  /** (node, fact) */
  seeds: Uint32Array;
  procedureNames: string[];
  nodeNames: string[];
  globalNames: string[];
  localFactNames: string[];
}

export type DataflowProblemInput = Input<DataflowProblem>;

export interface DownloadProblemResult extends ImageResult {
  problem: DataflowProblem;
}

/** Pair i is `nodes[i]` and `facts[i]`. */
export interface NodeFacts<List = Ids> {
  nodes: List;
  facts: List;
}

/** With "none", a result has only its counts. */
export type SolutionFormat = IdFormat | "rows" | "none";

export interface SolveOptions<
  Format extends SolutionFormat = "ids",
  WitnessFormat extends IdFormat = "ids",
> extends CallOptions {
  /** These two take the place of the problem's own. */
  seeds?: NodeFacts;
  unbalancedReturns?: boolean;
  /** The nodes to report on. By default all. */
  nodes?: Ids;
  /** Reports the zero fact too. */
  withZero?: boolean;
  /** By default "ids". */
  format?: Format;
  /** The pairs that need a witness. */
  explain?: NodeFacts;
  /** A witness takes one step over a call that returns. */
  foldCalls?: boolean;
  witnessFormat?: WitnessFormat;
  /** Neither reads the image's summaries nor adds to them, and so waits for no other solve. */
  withoutSummaries?: boolean;
}

export type WitnessMove = "seed" | "edge" | "call" | "return" | "foldedCall" | "unknown";

/** Valid paths, each from a seed to a pair, back to back. */
export interface Witnesses<Format extends IdFormat = "ids"> {
  /** One for each pair of `explain`. 0 when the pair does not hold. */
  stepCounts: number[];
  steps: NodeFacts<IdList<Format>>;
  moves: WitnessMove[];
}

export interface SolveResult<
  Format extends SolutionFormat = "ids",
  WitnessFormat extends IdFormat = "ids",
> extends ImageResult {
  /** With the format "ids" or "names". */
  pairs: NodeFacts<IdList<Format>>;
  /** With the format "rows": for each node a bitset of its procedure's facts. */
  rows: Uint32Array;
  pairCount: number;
  reachedContexts: number;
  newContexts: number;
  witnesses: Witnesses<WitnessFormat>;
}

/** A resident dataflow problem. */
export class DataflowImage extends Image {
  download(options?: DownloadOptions): Promise<DownloadProblemResult> {
    return this.call(DataflowService.method.downloadProblem, { ...options });
  }

  /** The facts that the seeds reach by paths on which each return matches its call. */
  solve<Format extends SolutionFormat = "ids", WitnessFormat extends IdFormat = "ids">(
    options?: SolveOptions<Format, WitnessFormat>,
  ): Promise<SolveResult<Format, WitnessFormat>> {
    return this.call(DataflowService.method.solve, { ...options });
  }
}
