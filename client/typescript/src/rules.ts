// Rules, patterns and terms as the tables of nodes that the daemon takes, and the functions that write them.
import { foldTerm, type Term } from "./terms.js";
import { checkArray, checkNothingLeft, refusal } from "./wire/checks.js";

/** Set one field besides `children`. */
export interface TermNode {
  op?: string;
  opNumber?: number;
  variable?: string;
  i64?: number | bigint;
  f64?: number;
  boolean?: boolean;
  text?: string;
  /** The places of earlier nodes. */
  children?: readonly number[];
}

export interface NodePair {
  left: number;
  right: number;
}

export interface NodeQuery {
  terms?: readonly number[];
  equal?: readonly NodePair[];
  different?: readonly NodePair[];
}

/** What `pattern` makes. */
export interface Pattern {
  nodes: readonly TermNode[];
  query?: NodeQuery;
}

/** What `rewrite` and `rule` make. */
export interface Rule extends Pattern {
  name?: string;
  additions?: readonly number[];
  unions?: readonly NodePair[];
  subsumptions?: readonly number[];
  sets?: readonly NodePair[];
  deletions?: readonly number[];
}

/** What `termTable` makes. */
export interface TermTable {
  nodes: readonly TermNode[];
  roots?: readonly number[];
  unions?: readonly NodePair[];
}

export type TermPair = readonly [left: Term, right: Term];

/** A match gives each variable a value for which all of this holds. */
export interface Query {
  /** The e-graph has these terms. */
  terms?: readonly Term[];
  /** It has both terms of each pair, in one class. */
  equal?: readonly TermPair[];
  /** It has both, in different classes. */
  different?: readonly TermPair[];
}

/** For each match of `query`, the other fields say what is done. */
export interface RuleDefinition {
  /** For reports and messages. */
  name?: string;
  query: Query;
  additions?: readonly Term[];
  unions?: readonly TermPair[];
  subsumptions?: readonly Term[];
  /** The function's row on the left is set to the value on the right. */
  sets?: readonly TermPair[];
  deletions?: readonly Term[];
}

export interface RewriteOptions {
  name?: string;
  /** What must hold besides. */
  when?: Query;
  /** The matched row is not matched or extracted again. */
  subsume?: boolean;
}

function nodeOf(term: Term, children: number[]): TermNode {
  switch (typeof term) {
    case "string":
      return { text: term };
    case "boolean":
      return { boolean: term };
    case "bigint":
      return { i64: term };
    case "number":
      return Number.isInteger(term) ? { i64: term } : { f64: term };
    default:
      if (!("op" in term)) return term;
      return typeof term.op === "number" ? { opNumber: term.op, children } : { op: term.op, children };
  }
}

class NodeTable {
  readonly nodes: TermNode[] = [];
  readonly #places = new Map<Term, number>();

  terms(path: string, terms: readonly Term[] = []): number[] {
    return checkArray(path, terms).map((term) => this.#add(term));
  }

  pairs(path: string, pairs: readonly TermPair[] = []): NodePair[] {
    return checkArray(path, pairs).map((pair, i) => {
      if (checkArray(`${path}[${i}]`, pair).length !== 2) throw refusal(`${path}[${i}]`, pair, "two terms");
      return { left: this.#add(pair[0]), right: this.#add(pair[1]) };
    });
  }

  query({ terms, equal, different, ...rest }: Query): NodeQuery {
    checkNothingLeft("a query", rest);
    return {
      terms: this.terms("terms", terms),
      equal: this.pairs("equal", equal),
      different: this.pairs("different", different),
    };
  }

  #add(term: Term): number {
    return foldTerm(term, this.#places, (node, children) => this.nodes.push(nodeOf(node, children)) - 1);
  }
}

/** For a search or a goal. */
export function pattern(query: Query): Pattern {
  const table = new NodeTable();
  return { nodes: table.nodes, query: table.query(query) };
}

/** A rule with any actions. */
export function rule(definition: RuleDefinition): Rule {
  const { name, query, additions, unions, subsumptions, sets, deletions, ...rest } = definition;
  checkNothingLeft("a rule", rest);
  const table = new NodeTable();
  return {
    name,
    nodes: table.nodes,
    query: table.query(query),
    additions: table.terms("additions", additions),
    unions: table.pairs("unions", unions),
    subsumptions: table.terms("subsumptions", subsumptions),
    sets: table.pairs("sets", sets),
    deletions: table.terms("deletions", deletions),
  };
}

/** The rule that whatever matches `from` equals `to`. */
export function rewrite(from: Term, to: Term, { name, when = {}, subsume, ...rest }: RewriteOptions = {}): Rule {
  checkNothingLeft("a rewrite", rest);
  const query = { ...when, terms: [from, ...(when.terms ?? [])] };
  return rule({ name, query, unions: [[from, to]], subsumptions: subsume ? [from] : [] });
}

/** Terms to add, which become roots, and pairs to add and unite. */
export function termTable(roots: readonly Term[], unions: readonly TermPair[] = []): TermTable {
  const table = new NodeTable();
  return { nodes: table.nodes, roots: table.terms("roots", roots), unions: table.pairs("unions", unions) };
}
