// Typed arrays to and from the bytes of columns.
import { types } from "node:util";

import type { DescField } from "@bufbuild/protobuf";

import { DataLossError } from "../errors.js";
import { describeRange, I32, type IntegerRange, isInteger, isList, refusal, U32, U64, U8 } from "./checks.js";

interface ElementType {
  array: {
    new (length: number): ArrayBufferView & Record<number, number | bigint>;
    new (buffer: ArrayBuffer, offset: number, length: number): ArrayBufferView;
    BYTES_PER_ELEMENT: number;
  };
  /** Only integers have one. */
  range?: IntegerRange;
}

const u8: ElementType = { array: Uint8Array, range: U8 };
const u32: ElementType = { array: Uint32Array, range: U32 };
const i32: ElementType = { array: Int32Array, range: I32 };
const u64: ElementType = { array: BigUint64Array, range: U64 };
const f64: ElementType = { array: Float64Array };

/** The protos give these only in comments. Any other column is u32. */
const ELEMENT_TYPES: Partial<Record<string, ElementType>> = {
  "BatchReachRequest.source_offsets": u64,
  "BatchReachResponse.counts": u64,
  "ClusterRegionsResponse.survivor": u8,
  "CompileProgramResponse.cuda_source": u8,
  "CompileProgramResponse.ptx": u8,
  "DispatchResponse.data": u8,
  "DownloadBufferResponse.data": u8,
  "DownloadFactsResponse.values": u64,
  "EdgeList.sites": i32,
  "ExplodeResponse.row_ptr": u64,
  "ExportImageResponse.data": u8,
  "Extraction.costs": f64,
  "Graph.offsets": u64,
  "Graph.sites": i32,
  "LookUpRowsResponse.found": u8,
  "ReachResponse.depths": u8,
  "Rows.children_offset": u64,
  "Rows.cost": f64,
  "Rows.subsumed": u8,
  "SearchResponse.values": u8,
  "TestEqualityResponse.equal": u8,
  "UploadFactsRequest.values": u64,
};

function elementTypeOf(field: DescField): ElementType {
  return ELEMENT_TYPES[`${field.parent.name}.${field.name}`] ?? u32;
}

/** A view of the memory, without a copy. */
export function checkBytes(path: string, value: unknown): Uint8Array {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  if (types.isAnyArrayBuffer(value)) return new Uint8Array(value);
  throw refusal(path, value, "a typed array or an ArrayBuffer");
}

export function packColumn(field: DescField, path: string, values: unknown): Uint8Array {
  const type = elementTypeOf(field);
  const { array, range } = type;
  if (!isList(values)) throw refusal(path, values, "an array or a typed array");
  if (values instanceof array) return checkBytes(path, values);
  const column = new array(values.length);
  for (let i = 0; i < values.length; i++) {
    const value = type === u8 && typeof values[i] === "boolean" ? Number(values[i]) : values[i];
    if (range === undefined ? typeof value !== "number" : !isInteger(value, range)) {
      throw refusal(`${path}[${i}]`, value, range === undefined ? "a number" : describeRange(range));
    }
    column[i] = type === u64 ? BigInt(value as number) : Number(value);
  }
  return checkBytes(path, column);
}

export function viewColumn(field: DescField, bytes: Uint8Array): ArrayBufferView {
  const { array } = elementTypeOf(field);
  const length = bytes.length / array.BYTES_PER_ELEMENT;
  if (!Number.isInteger(length)) {
    throw new DataLossError(`the reply has ${bytes.length} bytes of ${field.name}, which ends within an entry`);
  }
  // A column within an entry of a list is not joined, and still lies in its part, at any alignment.
  const own = bytes.length === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
  return new array(own.buffer as ArrayBuffer, 0, length);
}
