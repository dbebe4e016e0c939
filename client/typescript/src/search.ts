import { DataLossError } from "./errors.js";
import { SaturationService } from "./generated/knaster/v1/saturation_pb.js";
import type { ImageResult } from "./info.js";
import type { CallOptions } from "./options.js";
import type { Pattern } from "./rules.js";
import type { SaturationLimits, StopReason } from "./saturation.js";
import type { Session } from "./wire/session.js";

export interface SearchOptions extends CallOptions {
  maxMatches?: number;
  limits?: Pick<SaturationLimits, "maxMemoryBytes" | "maxSeconds">;
  /** Gives each value as a string: the name of a class, or a literal as egglog prints it. */
  asText?: boolean;
}

export interface MatchColumn {
  /** A variable's name, or else empty. */
  name: string;
  type: "class" | "unit" | "bool" | "i64" | "f64" | "string" | "unknown";
  sort: string;
}

/** A class or an f64 is a number, an i64 a bigint, and the unit null. A type of a later release is its bits. */
export type MatchValue = number | bigint | boolean | string | null;

export interface SearchResult extends ImageResult {
  /** One for each term of the query, and then one for each variable. */
  columns: MatchColumn[];
  /** For each match, one value a column. */
  rows: MatchValue[][];
  stopReason: StopReason;
}

interface SearchReply extends Omit<SearchResult, "rows"> {
  matches: number;
  values: Uint8Array;
  strings: string[];
  texts: string[];
}

function valueOf({ type }: MatchColumn, values: DataView, at: number, strings: string[]): MatchValue {
  switch (type) {
    case "class":
      return values.getUint32(at, true);
    case "unit":
      return null;
    case "bool":
      return values.getUint8(at) !== 0;
    case "i64":
      return values.getBigInt64(at, true);
    case "f64":
      return values.getFloat64(at, true);
    case "string":
      return strings[values.getUint32(at, true)] as string;
    case "unknown":
      return values.getBigUint64(at, true);
  }
}

/** @internal */
export async function search(
  session: Session,
  query: Pattern | string,
  options: SearchOptions & { name?: string },
): Promise<SearchResult> {
  const fields = { ...options, ...(typeof query === "string" ? { text: query } : { pattern: query }) };
  const reply = await session.call<SearchReply>(SaturationService.method.search, fields);
  const { matches, values, strings, texts, ...result } = reply;
  const width = result.columns.length;
  const count = options.asText ? texts.length : values.length / 8;
  if (count !== matches * width) throw new DataLossError(`the reply has ${count} values for ${matches} matches`);
  const view = new DataView(values.buffer, values.byteOffset, values.length);
  const rows = Array.from({ length: matches }, (_, match) =>
    options.asText
      ? texts.slice(match * width, (match + 1) * width)
      : result.columns.map((column, i) => valueOf(column, view, 8 * (match * width + i), strings)),
  );
  return { ...result, rows };
}
