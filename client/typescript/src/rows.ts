// E-graphs as columns. egraph.proto has the details of each.
import type { Input } from "./columns.js";

/** E-nodes, one entry of each column a row. */
export interface Rows {
  eclass: Uint32Array;
  op: Uint32Array;
  /** Where the row's children begin. Empty when they lie back to back. */
  childrenOffset: BigUint64Array;
  childrenLen: Uint32Array;
  /** Class ids. This column has a length of its own. */
  children: Uint32Array;
  /** Empty when every row costs 1. */
  cost: Float64Array;
  subsumed: Uint8Array;
  /** A hash of op and children, on request. */
  signature: Uint32Array;
  names: string[];
}

/** Names and data of classes. */
export interface Classes {
  /** Empty for 0, 1, 2 and so on. */
  ids: Uint32Array;
  names: string[];
  /** Any text, which the daemon only stores. */
  data: string[];
}

export interface EGraph {
  rows: Rows;
  roots: Uint32Array;
  /** The names of op 0, 1, 2 and so on. */
  opNames: string[];
  classes: Classes;
}

export type EGraphInput = Input<EGraph>;

/** For a call that needs no image. */
export interface InlineEGraph {
  egraph: EGraphInput;
}
