// Checks of values that callers give, whose errors name the place and the value.
import { inspect } from "node:util";

import { InvalidArgumentError } from "../errors.js";

/** An object whose fields are only known from a descriptor. */
export type Fields = Record<string, unknown>;

export interface IntegerRange {
  least: number | bigint;
  most: number | bigint;
}

export const U8: IntegerRange = { least: 0, most: 0xff };
export const U32: IntegerRange = { least: 0, most: 0xffff_ffff };
export const I32: IntegerRange = { least: -(2 ** 31), most: 2 ** 31 - 1 };
export const U64: IntegerRange = { least: 0, most: 2n ** 64n - 1n };
export const I64: IntegerRange = { least: -(2n ** 63n), most: 2n ** 63n - 1n };

export function refusal(path: string, value: unknown, wanted: string): InvalidArgumentError {
  const shown = inspect(value, { depth: 0, maxArrayLength: 3, maxStringLength: 60, breakLength: Infinity });
  return new InvalidArgumentError(`${path} is ${shown}, but must be ${wanted}`);
}

/** A number past 2^53 does not count, since it may have been rounded. */
export function isInteger(value: unknown, { least, most }: IntegerRange): value is number | bigint {
  const isExact = typeof value === "bigint" || Number.isSafeInteger(value);
  return isExact && (value as number) >= least && (value as number) <= most;
}

export function describeRange({ least, most }: IntegerRange): string {
  return `a whole number from ${least} to ${most}${typeof most === "bigint" ? ", and a bigint past 2^53" : ""}`;
}

export function checkInteger(path: string, value: unknown, range: IntegerRange): number | bigint {
  if (isInteger(value, range)) return value;
  throw refusal(path, value, describeRange(range));
}

/** UTF-8 has no spelling for half of a surrogate pair, and would replace it silently. */
export function checkText(path: string, value: unknown): string {
  if (typeof value === "string" && value.isWellFormed()) return value;
  throw refusal(path, value, typeof value === "string" ? "a string without lone surrogates" : "a string");
}

export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (typeof value === "object" && typeof (value as Fields | null)?.length === "number");
}

export function checkArray<T>(path: string, value: readonly T[]): readonly T[] {
  const given: unknown = value;
  if (Array.isArray(given)) return value;
  throw refusal(path, value, "an array");
}

export function checkObject(path: string, value: unknown): Fields {
  if (typeof value === "object" && value !== null && !(Symbol.iterator in value)) return value as Fields;
  throw refusal(path, value, "a plain object");
}

/** For what is left of an object once its known fields are taken, so that a misspelt one is not ignored. */
export function checkNothingLeft(path: string, rest: object): void {
  const [unknown] = Object.keys(rest);
  if (unknown !== undefined) throw new InvalidArgumentError(`${path} has no field "${unknown}"`);
}
