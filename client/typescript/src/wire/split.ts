// Cuts a request into parts. common.proto gives the rules.
import { create, type DescField, type DescMessage, type Message, toBinary } from "@bufbuild/protobuf";

import { FramingSchema } from "../generated/knaster/v1/common_pb.js";
import type { Fields } from "./checks.js";
import { cut, PART_BYTES, type Payload } from "./payload.js";

/** A shorter list stays in the first part, where the daemon looks for the images that a call uses. */
const LONG_LIST_BYTES = PART_BYTES / 8;

/** About what a value takes on the wire. */
function weigh(value: unknown): number {
  if (typeof value === "string") return 2 + Buffer.byteLength(value);
  if (value instanceof Uint8Array) return value.length;
  if (typeof value !== "object" || value === null) return value === undefined ? 0 : 4;
  let bytes = 2;
  if (Array.isArray(value)) {
    for (const element of value) bytes += weigh(element);
  } else {
    // The other two are the runtime's own.
    for (const name in value) if (name !== "$typeName" && name !== "case") bytes += weigh((value as Fields)[name]);
  }
  return bytes;
}

/** A column or a long list, and the fields that lead to it. */
interface Bulk {
  path: DescField[];
  value: Uint8Array | unknown[];
}

/** Gives a copy of the message without what it adds to `bulks`. */
function takeBulks(type: DescMessage, message: Message, path: DescField[], bulks: Bulk[]): Message & Fields {
  const head: Message & Fields = { ...message };
  for (const field of type.fields) {
    const value = head[field.localName];
    if (field.oneof !== undefined || value === undefined) continue;
    if (field.fieldKind === "message") {
      head[field.localName] = takeBulks(field.message, value as Message, [...path, field], bulks);
    } else if (
      value instanceof Uint8Array ? value.length > 0 : Array.isArray(value) && weigh(value) > LONG_LIST_BYTES
    ) {
      bulks.push({ path: [...path, field], value: value as Bulk["value"] });
      head[field.localName] = Array.isArray(value) ? [] : new Uint8Array();
    }
  }
  return head;
}

/** A long element gets a part to itself, so that it may be as long as the daemon lets a part be. */
function* cutList(list: unknown[]): Generator<unknown[]> {
  let [start, bytes] = [0, 0];
  for (let end = 0; end < list.length; end++) {
    const weight = weigh(list[end]);
    if (end > start && bytes + weight > PART_BYTES) {
      yield list.slice(start, end);
      [start, bytes] = [end, 0];
    }
    bytes += weight;
  }
  yield list.slice(start);
}

export interface Part {
  bytes: Uint8Array;
  last: boolean;
}

/** A request that each attempt can send from its start. */
export class Splitter {
  /** Unknown for a stream without a size. */
  readonly estimatedBytes: number | undefined;

  constructor(
    private readonly type: DescMessage,
    private readonly message: Message,
    private readonly payload?: Payload,
  ) {
    const payloadBytes = payload === undefined ? 0 : payload.size;
    this.estimatedBytes = payloadBytes === undefined ? undefined : payloadBytes + weigh(message);
  }

  async *parts(): AsyncGenerator<Part> {
    const { type, message, payload } = this;
    const isSmall = (this.estimatedBytes ?? Infinity) <= PART_BYTES;
    const arrays = payload === undefined ? [] : payload.arrays;
    if (type.field.framing === undefined || (isSmall && arrays !== undefined)) {
      yield {
        bytes: toBinary(type, { ...message, ...(payload && { data: Buffer.concat(arrays ?? []) }) }),
        last: true,
      };
      return;
    }
    const bulks: Bulk[] = [];
    const head = takeBulks(type, message, [], bulks);
    const columnBytes: Record<string, bigint> = payload?.size === undefined ? {} : { data: BigInt(payload.size) };
    for (const { path, value } of bulks) {
      if (value instanceof Uint8Array) columnBytes[path.map(({ name }) => name).join(".")] = BigInt(value.length);
    }
    // The first part has no bulk, so that a refusal comes before much was sent.
    yield this.#continued(head, columnBytes);
    for (const { path, value } of bulks) {
      for (const piece of value instanceof Uint8Array ? cut(value) : cutList(value)) {
        const fields = path.reduceRight<unknown>((inner, { localName }) => ({ [localName]: inner }), piece);
        yield this.#continued(fields as Fields);
      }
    }
    for await (const data of payload?.pieces() ?? []) yield this.#continued({ data });
    // An empty part ends the request, since a stream does not tell which piece is its last.
    yield { bytes: new Uint8Array(), last: true };
  }

  #continued(fields: Fields, columnBytes: Record<string, bigint> = {}): Part {
    const framing = create(FramingSchema, { more: true, columnBytes });
    return { bytes: toBinary(this.type, create(this.type, { ...fields, framing })), last: false };
  }
}
