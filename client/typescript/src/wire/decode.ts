// Protobuf messages as the API's plain objects.
import { create, type DescField, type DescMessage, isFieldSet, type Message, ScalarType } from "@bufbuild/protobuf";

import { type Ids, IdsSchema, ImageInfoSchema } from "../generated/knaster/v1/common_pb.js";
import { SolveResponseSchema } from "../generated/knaster/v1/dataflow_pb.js";
import { NodeSchema, ScalarSchema } from "../generated/knaster/v1/programs_pb.js";
import { BatchResultSchema } from "../generated/knaster/v1/saturation_pb.js";
import type { Fields } from "./checks.js";
import { viewColumn } from "./columns.js";
import { decodeEnum } from "./enums.js";

/** What the request asked for. An empty list of ids does not say how it is spelled. */
export interface Formats {
  format?: unknown;
  witnessFormat?: unknown;
}

function decodeValue(field: DescField, value: unknown, formats: Formats): unknown {
  if (field === SolveResponseSchema.field.witnesses) formats = { format: formats.witnessFormat };
  if (field.message === BatchResultSchema) formats = { format: "names" };
  if (field.message !== undefined) return decode(field.message, value as Message | undefined, formats);
  if (field.enum !== undefined) return decodeEnum(field.enum, value as number);
  if (field.scalar === ScalarType.BYTES) return viewColumn(field, value as Uint8Array);
  // All other 64-bit fields count things.
  return typeof value === "bigint" && field.parent !== ScalarSchema ? Number(value) : value;
}

/** Any other field that is not set has its default, so that results need no checks for `undefined`. */
function isLeftOutUnlessSet(field: DescField): boolean {
  return (
    field.oneof !== undefined || field.proto.proto3Optional || field.name === "kept" || field.parent === NodeSchema
  );
}

export function decode(type: DescMessage, message: Message = create(type), formats: Formats = {}): unknown {
  if (type === IdsSchema) {
    const { names, packed } = message as Ids;
    return formats.format === "names" ? names : viewColumn(IdsSchema.field.packed, packed);
  }
  const decoded: Fields = type === ImageInfoSchema ? { kind: "unknown" } : {};
  for (const field of type.fields) {
    if (field.name === "framing" || (isLeftOutUnlessSet(field) && !isFieldSet(message, field))) continue;
    let value = (message as Message & Fields)[(field.oneof ?? field).localName];
    if (field.oneof !== undefined) {
      value = (value as Fields).value;
      if (type === ImageInfoSchema) decoded.kind = field.localName;
    }
    decoded[field.localName] =
      field.fieldKind === "list"
        ? (value as unknown[]).map((element) => decodeValue(field, element, formats))
        : decodeValue(field, value, formats);
  }
  return decoded;
}
