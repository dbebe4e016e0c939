export { type Client, connect, connectFromEnvironment } from "./client.js";
export * from "./errors.js";
export { ProgramBuilder } from "./program-builder.js";
export { pattern, rewrite, rule, termTable } from "./rules.js";
export { f64, formatTerm, op, variables } from "./terms.js";

// Handles and values are only types here, since clients and builders make them.
export type * from "./batches.js";
export type * from "./columns.js";
export type * from "./dataflow.js";
export type * from "./dispatch.js";
export type * from "./egraphs.js";
export type * from "./extraction.js";
export type * from "./facts.js";
export type * from "./graphs.js";
export type * from "./images.js";
export type * from "./info.js";
export type * from "./options.js";
export type * from "./program-builder.js";
export type * from "./program-values.js";
export type * from "./programs.js";
export type * from "./regions.js";
export type * from "./rows.js";
export type * from "./rules.js";
export type * from "./saturation.js";
export type * from "./search.js";
export type * from "./terms.js";
