// The rows of a table that egglog has declared, to and from typed columns.
import type { Column } from "./columns.js";
import { DataLossError, InvalidArgumentError } from "./errors.js";
import { SaturationService } from "./generated/knaster/v1/saturation_pb.js";
import type { ImageResult } from "./info.js";
import type { CallOptions, ChangeOptions } from "./options.js";
import type { MatchColumn } from "./search.js";
import {
  checkArray,
  checkObject,
  checkText,
  describeRange,
  I64,
  isInteger,
  isList,
  refusal,
  U32,
} from "./wire/checks.js";
import type { Session } from "./wire/session.js";

/** One value for each row of a table, as a download gives it. A type of a later release is its bits. */
export type FactColumn = { sort: string } & (
  | { type: "class"; values: Uint32Array }
  | { type: "unit"; values: null[] }
  | { type: "bool"; values: boolean[] }
  | { type: "i64"; values: BigInt64Array }
  | { type: "f64"; values: Float64Array }
  | { type: "string"; values: string[] }
  | { type: "unknown"; values: BigUint64Array }
);

/** The type must be the declared one. Each value is checked, so that none is rounded or wrapped. */
export type FactColumnInput =
  | FactColumn
  | { type: "class" | "i64"; values: Column | readonly (number | bigint)[] }
  | { type: "unit"; values: readonly null[] }
  | { type: "bool"; values: readonly boolean[] }
  | { type: "f64"; values: ArrayLike<number> }
  | { type: "string"; values: readonly string[] };

export interface UploadFactsOptions extends ChangeOptions {
  /** By default the length of the columns, so only a table without columns needs it. */
  rows?: number;
}

export interface DownloadFactsResult extends ImageResult {
  /** The table's arguments, and then a function's value or a constructor's class. */
  columns: FactColumn[];
  rows: number;
}

interface DownloadFactsReply extends Omit<DownloadFactsResult, "columns"> {
  columns: MatchColumn[];
  values: BigUint64Array;
  strings: string[];
}

/** Writes 8 bytes for each value into `cells`, which are zero. A string is its entry in `places`. */
function encodeColumn(
  path: string,
  type: unknown,
  values: ArrayLike<unknown>,
  cells: BigUint64Array,
  places: Map<string, number>,
): void {
  const { buffer, byteOffset, length } = cells;
  const floats = new Float64Array(buffer, byteOffset, length);
  // Most values fill only the low word, which is faster to write than a bigint.
  const words = new Uint32Array(buffer, byteOffset, 2 * length);
  const refuse = (i: number, wanted: string) => refusal(`${path}.values[${i}]`, values[i], wanted);
  // These need no check. A negative bigint wraps to the same bits.
  if (type === "i64" && values instanceof BigInt64Array) {
    cells.set(values);
    return;
  }
  if (type === "f64" && values instanceof Float64Array) {
    floats.set(values);
    return;
  }
  for (let i = 0; i < length; i++) {
    const value = values[i];
    switch (type) {
      case "class":
        if (!isInteger(value, U32)) throw refuse(i, describeRange(U32));
        words[2 * i] = Number(value);
        break;
      case "unit":
        if (value !== null) throw refuse(i, "null");
        break;
      case "bool":
        if (typeof value !== "boolean") throw refuse(i, "a boolean");
        words[2 * i] = Number(value);
        break;
      case "i64":
        if (!isInteger(value, I64)) throw refuse(i, describeRange(I64));
        cells[i] = BigInt(value);
        break;
      case "f64":
        if (typeof value !== "number") throw refuse(i, "a number");
        floats[i] = value;
        break;
      case "string": {
        const place = places.get(value as string);
        words[2 * i] = place ?? places.size;
        if (place === undefined) places.set(checkText(`${path}.values[${i}]`, value), places.size);
        break;
      }
      default:
        throw refusal(`${path}.type`, type, "one of class, unit, bool, i64, f64, string");
    }
  }
}

/** @internal */
export async function uploadFacts(
  session: Session,
  columns: readonly FactColumnInput[],
  { rows, ...options }: UploadFactsOptions & { name: string; table: string },
): Promise<ImageResult> {
  const lists = checkArray("columns", columns).map((column, i) => {
    const { values } = checkObject(`columns[${i}]`, column);
    if (!isList(values)) throw refusal(`columns[${i}].values`, values, "an array or a typed array");
    rows ??= values.length;
    if (values.length === rows) return values;
    throw new InvalidArgumentError(`columns[${i}] has the length ${values.length}, but must have ${rows}`);
  });
  const length = lists[0]?.length ?? 0;
  const values = new BigUint64Array(length * lists.length);
  const types = columns.map(({ type }) => type);
  const places = new Map<string, number>();
  for (const [i, list] of lists.entries()) {
    encodeColumn(`columns[${i}]`, types[i], list, values.subarray(i * length, (i + 1) * length), places);
  }
  const fields = { ...options, types, rows, values, strings: [...places.keys()] };
  return session.call<ImageResult>(SaturationService.method.uploadFacts, fields);
}

/** Each typed array gets a buffer of its own. */
function decodeColumn({ type, sort }: MatchColumn, cells: BigUint64Array, strings: string[]): FactColumn {
  const { buffer, byteOffset, length } = cells;
  const words = new Uint32Array(buffer, byteOffset, 2 * length);
  const lowWords = () => new Uint32Array(length).map((_, i) => words[2 * i] as number);
  const stringAt = (place: number) => {
    if (place >= strings.length) throw new DataLossError("the reply lacks a string");
    return strings[place] as string;
  };
  switch (type) {
    case "class":
      return { type, sort, values: lowWords() };
    case "unit":
      return { type, sort, values: new Array<null>(length).fill(null) };
    case "bool":
      return { type, sort, values: Array.from(lowWords(), Boolean) };
    case "i64":
      return { type, sort, values: new BigInt64Array(cells.slice().buffer) };
    case "f64":
      return { type, sort, values: new Float64Array(cells.slice().buffer) };
    case "string":
      return { type, sort, values: Array.from(lowWords(), stringAt) };
    case "unknown":
      return { type, sort, values: cells.slice() };
  }
}

/** @internal */
export async function downloadFacts(
  session: Session,
  options: CallOptions & { name: string; table: string },
): Promise<DownloadFactsResult> {
  const reply = await session.call<DownloadFactsReply>(SaturationService.method.downloadFacts, options);
  const { columns, values, strings, ...result } = reply;
  const { rows } = result;
  if (values.length !== rows * columns.length) {
    throw new DataLossError(`the reply has ${values.length} values for ${rows} rows`);
  }
  const decode = (column: MatchColumn, i: number) =>
    decodeColumn(column, values.subarray(i * rows, (i + 1) * rows), strings);
  return { ...result, columns: columns.map(decode) };
}
