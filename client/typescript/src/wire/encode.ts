// The API's plain objects as protobuf messages. Their fields have the protos' names, and a oneof is its one field.
import { create, type DescField, type DescMessage, type Message, ScalarType } from "@bufbuild/protobuf";

import { InvalidArgumentError } from "../errors.js";
import { IdsSchema } from "../generated/knaster/v1/common_pb.js";
import { NodeSetSchema } from "../generated/knaster/v1/graph_pb.js";
import { checkInteger, checkObject, checkText, type Fields, I32, I64, isList, refusal, U32, U64 } from "./checks.js";
import { packColumn } from "./columns.js";
import { encodeEnum } from "./enums.js";

function encodeScalar(field: DescField, path: string, value: unknown): unknown {
  switch (field.scalar) {
    case ScalarType.BYTES:
      return packColumn(field, path, value);
    case ScalarType.STRING:
      return checkText(path, value);
    case ScalarType.UINT32:
      return Number(checkInteger(path, value, U32));
    case ScalarType.INT32:
      return Number(checkInteger(path, value, I32));
    case ScalarType.UINT64:
      return BigInt(checkInteger(path, value, U64));
    case ScalarType.INT64:
      return BigInt(checkInteger(path, value, I64));
    case ScalarType.BOOL:
      if (typeof value === "boolean") return value;
      throw refusal(path, value, "a boolean");
    default:
      if (typeof value !== "number") throw refusal(path, value, "a number");
      if (field.scalar === ScalarType.FLOAT && Number.isFinite(value) && Math.abs(value) > 3.4028234663852886e38) {
        throw refusal(path, value, "within the range of an f32");
      }
      return value;
  }
}

function encodeValue(field: DescField, path: string, value: unknown): unknown {
  if (field.message !== undefined) return encode(field.message, value, path);
  if (field.enum !== undefined) return encodeEnum(field.enum, path, value);
  return encodeScalar(field, path, value);
}

function encodeField(field: DescField, path: string, value: unknown): unknown {
  if (field.fieldKind === "map") {
    const entries = Object.entries(checkObject(path, value));
    return Object.fromEntries(entries.map(([key, entry]) => [key, encodeValue(field, `${path}.${key}`, entry)]));
  }
  if (field.fieldKind !== "list") return encodeValue(field, path, value);
  if (!isList(value)) throw refusal(path, value, "an array");
  return Array.from(value, (element, i) => encodeValue(field, `${path}[${i}]`, element));
}

function encodeIds(path: string, ids: unknown): Message {
  const { names, packed } = IdsSchema.field;
  if (isList(ids) && typeof ids[0] === "string") {
    return create(IdsSchema, { names: encodeField(names, path, ids) as string[] });
  }
  return create(IdsSchema, { packed: packColumn(packed, path, ids) });
}

/** Checks every value, and refuses a field that the message lacks. */
export function encode(type: DescMessage, value: unknown, path = ""): Message {
  if (type === IdsSchema) return encodeIds(path, value);
  if (type === NodeSetSchema && (isList(value) || typeof value !== "object")) {
    return Object.assign(create(type), { ids: encodeIds(path, value) });
  }
  const message: Message & Fields = create(type);
  for (const [name, given] of Object.entries(checkObject(path, value))) {
    if (given === undefined) continue;
    const place = path === "" ? name : `${path}.${name}`;
    const field = Object.hasOwn(type.field, name) && name !== "framing" ? type.field[name] : undefined;
    if (field === undefined) throw new InvalidArgumentError(`there is no option or field "${place}"`);
    const encoded = encodeField(field, place, given);
    if (field.oneof === undefined) {
      message[name] = encoded;
      continue;
    }
    const rival = (message[field.oneof.localName] as { case?: string }).case;
    if (rival !== undefined) throw new InvalidArgumentError(`${path} has both ${rival} and ${name}, but may have one`);
    message[field.oneof.localName] = { case: name, value: encoded };
  }
  return message;
}
