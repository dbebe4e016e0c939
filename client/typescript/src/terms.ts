// Terms as plain values. Nothing here recurses, since a term may be very deep.
import { InvalidArgumentError, ResourceExhaustedError } from "./errors.js";
import { I64, isInteger, refusal } from "./wire/checks.js";

/** An op, by name or number, with its children. */
export interface Application {
  readonly op: string | number;
  readonly children: readonly Term[];
}

export interface Variable {
  readonly variable: string;
}

export interface Float {
  readonly f64: number;
}

/**
 * A term, or with variables a pattern. A bigint or a whole number is an i64, another number an f64, and a string a
 * string literal. Where egglog has declared nothing, a literal is the op without children that is spelled like it.
 */
export type Term = Application | Variable | Float | number | bigint | boolean | string;

/** `op("+", op("a"), 1)` is `(+ a 1)`. */
export function op(name: string | number, ...children: Term[]): Application {
  return { op: name, children };
}

/** `const [x, y] = variables("x", "y")`. The name of an egglog global stands for its value. */
export function variables<const Names extends readonly string[]>(...names: Names): { [I in keyof Names]: Variable } {
  return names.map((variable) => ({ variable })) as { [I in keyof Names]: Variable };
}

/** An f64 literal, even of a whole number. */
export function f64(value: number): Float {
  return { f64: value };
}

function childrenOf(term: Term): readonly Term[] {
  const given: unknown = term;
  if (["number", "bigint", "boolean", "string"].includes(typeof given)) return [];
  if (typeof given === "object" && given !== null) {
    if ("op" in given && "children" in given && Array.isArray(given.children)) return given.children as Term[];
    if ("variable" in given || "f64" in given) return [];
  }
  throw refusal("a term", term, "an op, a variable or a literal");
}

/**
 * Combines each subterm with the results of its children, once however often it is shared.
 * @internal
 */
export function foldTerm<T>(root: Term, results: Map<Term, T>, combine: (term: Term, children: T[]) => T): T {
  const open = new Set<Term>();
  const stack = [root];
  while (stack.length > 0) {
    const term = stack[stack.length - 1] as Term;
    if (results.has(term)) {
      stack.pop();
    } else if (open.delete(term)) {
      const children = childrenOf(term).map((child) => results.get(child) as T);
      results.set(term, combine(term, children));
    } else {
      open.add(term);
      for (const child of childrenOf(term).toReversed()) {
        if (open.has(child)) throw new InvalidArgumentError("a term contains itself");
        stack.push(child);
      }
    }
  }
  return results.get(root) as T;
}

const QUOTED = /^"(?:[^"\\]|\\.)*"$/s;
const UNIT = "()";

function quote(text: string): string {
  return `"${text.replace(/[\\"]/g, "\\$&")}"`;
}

function spellsI64(text: string): boolean {
  return /^-?\d+$/.test(text) && isInteger(BigInt(text), I64);
}

/** As egglog prints it: without an exponent, and with ".0" only where it would be read as an i64. */
function formatFloat(value: number): string {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  const text = value.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 17 });
  return spellsI64(text) ? `${text}.0` : text;
}

/**
 * The value of a literal that the daemon has spelled. One that no request can hold, such as the unit, becomes an op.
 * @internal
 */
export function literalOf(text: string): Term {
  if (spellsI64(text)) return BigInt(text);
  if (text === "true" || text === "false") return text === "true";
  if (text.startsWith('"')) return text.slice(1, -1).replace(/\\(.)/gs, "$1");
  const value = Number(text.replace(/inf$/, "Infinity"));
  return Number.isNaN(value) && text !== "NaN" ? op(text) : f64(value);
}

export interface FormatOptions {
  /** Writes an op without children as egglog does, `(A)`, and not as `A`. */
  egglog?: boolean;
}

/** The term as an s-expression. A shared subterm is written each time that it occurs. */
export function formatTerm(term: Term, { egglog = false }: FormatOptions = {}): string {
  const format = (node: Term, children: string[]): string => {
    if (typeof node === "string") return quote(node);
    if (typeof node === "number" && !Number.isInteger(node)) return formatFloat(node);
    if (typeof node !== "object") return String(node);
    if ("variable" in node) return node.variable;
    if ("f64" in node) return formatFloat(node.f64);
    const name = String(node.op);
    if (name === UNIT && children.length === 0) return name;
    const token = /^[^\s()"]+$/.test(name) || QUOTED.test(name) ? name : quote(name);
    if (children.length === 0 && !egglog) return token;
    // `+` shares its operands, where `join` would copy each subterm's text once for each level above it.
    return children.reduce((text, child) => text + " " + child, "(" + token) + ")";
  };
  try {
    return foldTerm(term, new Map<Term, string>(), format);
  } catch (cause) {
    if (!(cause instanceof RangeError)) throw cause;
    throw new ResourceExhaustedError("the term's text is too long for a string; walk the term instead", { cause });
  }
}
