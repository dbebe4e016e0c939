import type { IdFormat, IdList, Ids } from "./columns.js";
import { NotFoundError } from "./errors.js";
import { ExtractionService } from "./generated/knaster/v1/extraction_pb.js";
import type { ImageResult } from "./info.js";
import type { CallOptions } from "./options.js";
import { formatTerm, literalOf, type Term } from "./terms.js";
import { checkObject } from "./wire/checks.js";
import type { Session } from "./wire/session.js";

export interface ExtractionOptions {
  /** The optimal tree cost, which is the default, or a heuristic's cost of the whole DAG. */
  model?: "tree" | "dag";
  /** The cost of every row of an op. Only a map can give ops by number. */
  opCosts?: Readonly<Record<string, number>> | ReadonlyMap<string | number, number>;
  /** Gives each root up to this many terms, cheapest first. */
  variants?: number;
  /** Sends only the costs. */
  omitTerms?: boolean;
}

export interface ExtractOptions<Format extends IdFormat = "names"> extends ExtractionOptions, CallOptions {
  /** By default the e-graph's own, which include egglog's globals. */
  roots?: Ids;
  /** By default "names", so that terms have the names of their ops. */
  format?: Format;
}

/** Terms that share their subterms. Children come before their parents. */
export interface TermDag<Format extends IdFormat = "names"> {
  eclass: IdList<Format>;
  op: IdList<Format>;
  childrenLen: Uint32Array;
  /** Nodes, back to back. */
  children: Uint32Array;
  rowNames: string[];
  /** The nodes that are literals, and the text of each. */
  literalNodes: Uint32Array;
  literals: string[];
}

/** The cheapest terms: one for each root, or with `variants` those of each root in turn. */
export interface Extraction<Format extends IdFormat = "names"> {
  roots: IdList<Format>;
  /** One for each term. A root that has none costs infinity. */
  costs: Float64Array;
  /** For each cost, its node in `terms`, or 4294967295 where there is no term. */
  nodes: Uint32Array;
  variantCounts: Uint32Array;
  totalCost: number;
  terms: TermDag<Format>;
  /** The term of `costs[index]`, in which shared subterms are one object. Throws if there is none. */
  term(index?: number): Term;
  /** The same as an s-expression. */
  text(index?: number): string;
}

export interface ExtractResult<Format extends IdFormat = "names"> extends ImageResult {
  extraction: Extraction<Format>;
}

function termsOf({ op, childrenLen, children, literalNodes, literals }: TermDag<IdFormat>): Term[] {
  const texts = new Map(literals.map((text, i) => [literalNodes[i], text]));
  const terms: Term[] = [];
  let at = 0;
  for (const [node, count] of childrenLen.entries()) {
    const text = texts.get(node);
    const own = Array.from(children.subarray(at, (at += count)), (child) => terms[child] as Term);
    terms.push(text === undefined ? { op: op[node] as string | number, children: own } : literalOf(text));
  }
  return terms;
}

/**
 * Completes the reply's extraction. Its methods are not enumerable, so the result stays plain data.
 * @internal
 */
export function withTerms<Reply extends ExtractResult<IdFormat>>(reply: Reply): Reply {
  const { extraction, image } = reply;
  // With names, the costs travel as a list.
  const sent: Extraction<IdFormat> & { costValues?: number[] } = extraction;
  if (sent.costValues?.length) extraction.costs = Float64Array.from(sent.costValues);
  delete sent.costValues;
  let terms: Term[] | undefined;
  const term = (index = 0): Term => {
    const node = extraction.nodes[index];
    const found = node === undefined ? undefined : (terms ??= termsOf(extraction.terms))[node];
    if (found !== undefined) return found;
    const cause = node === undefined ? `it holds ${extraction.nodes.length}` : "its root has none of finite cost";
    throw new NotFoundError(`the extraction has no term ${index}: ${cause}`);
  };
  const text = (index = 0) => formatTerm(term(index), { egglog: image.egraph?.hasEgglogState });
  Object.defineProperties(extraction, { term: { value: term }, text: { value: text } });
  return reply;
}

/** @internal */
export function extractionFields({ opCosts = {}, ...options }: ExtractionOptions): object {
  const costs = opCosts instanceof Map ? [...opCosts] : Object.entries(checkObject("opCosts", opCosts));
  const entryOf = ([op, cost]: unknown[]) => (typeof op === "number" ? { number: op, cost } : { name: op, cost });
  return { ...options, opCosts: costs.map(entryOf) };
}

/** @internal */
export async function extract<Format extends IdFormat>(
  session: Session,
  { model, opCosts, variants, omitTerms, format, ...fields }: ExtractOptions<Format> & { name?: string },
): Promise<ExtractResult<Format>> {
  const options = extractionFields({ model, opCosts, variants, omitTerms });
  const request = { ...fields, options, format: format ?? "names" };
  return withTerms(await session.call<ExtractResult<Format>>(ExtractionService.method.extract, request));
}
