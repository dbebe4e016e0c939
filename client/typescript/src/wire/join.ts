// Joins the parts of a reply. common.proto gives the rules.
import { create, type DescMessage, fromBinary, isFieldSet, type Message, ScalarType } from "@bufbuild/protobuf";

import { DataLossError, ResourceExhaustedError } from "../errors.js";
import type { Framing } from "../generated/knaster/v1/common_pb.js";
import type { Fields } from "./checks.js";

function allocate(path: string, size: number): Uint8Array {
  try {
    return new Uint8Array(size);
  } catch (cause) {
    throw new ResourceExhaustedError(`the reply's ${path} has ${size} bytes, too many for one array here`, { cause });
  }
}

/** It ends up in memory of its own, and so is aligned for any type. */
class JoinedColumn {
  size = 0;
  #whole: Uint8Array | undefined;
  #pieces: Uint8Array[] = [];

  constructor(
    readonly path: string,
    readonly announced?: number,
  ) {}

  count(piece: Uint8Array): void {
    this.size += piece.length;
    if (this.size > (this.announced ?? Infinity)) this.checkSize();
  }

  append(piece: Uint8Array): void {
    this.count(piece);
    if (this.announced === undefined) this.#pieces.push(piece);
    else (this.#whole ??= allocate(this.path, this.announced)).set(piece, this.size - piece.length);
  }

  checkSize(): void {
    if (this.announced === undefined || this.announced === this.size) return;
    throw new DataLossError(`the reply announced ${this.announced} bytes of ${this.path}, but had ${this.size}`);
  }

  bytes(): Uint8Array {
    if (this.#whole !== undefined) return this.#whole;
    const whole = allocate(this.path, this.size);
    let at = 0;
    for (const piece of this.#pieces) {
      whole.set(piece, at);
      at += piece.length;
    }
    return whole;
  }
}

function isColumn(type: DescMessage | undefined, [name, ...rest]: string[]): boolean {
  const field = type?.fields.find((candidate) => candidate.name === name);
  return rest.length > 0 ? isColumn(field?.message, rest) : field?.scalar === ScalarType.BYTES;
}

export class Joiner {
  /** The sum of the columns' sizes, once a part has announced them. */
  announcedBytes: number | undefined;
  /** Whether a part is missing yet. */
  more = true;
  readonly #reply: Message & Fields;
  readonly #columns = new Map<string, JoinedColumn>();
  readonly #places = new Map<JoinedColumn, [holder: Fields, name: string]>();

  /** The field `streamed` is left out of the reply, for a caller that takes it from each part. */
  constructor(
    private readonly type: DescMessage,
    private readonly streamed?: string,
  ) {
    this.#reply = create(type);
  }

  add(bytes: Uint8Array): Message {
    const part = this.#parse(bytes);
    const framing = part.framing as Framing | undefined;
    this.more = framing?.more ?? false;
    for (const [path, size] of Object.entries(framing?.columnBytes ?? {})) {
      // A later release may send columns that this one does not know, and protobuf skips those.
      if (!isColumn(this.type, path.split(".")) || this.#columns.has(path)) continue;
      this.#columns.set(path, new JoinedColumn(path, Number(size)));
      this.announcedBytes = (this.announcedBytes ?? 0) + Number(size);
    }
    this.#merge(this.type, part, this.#reply, "");
    return part;
  }

  finish(): Message {
    if (this.more) throw new DataLossError("the reply was cut off");
    for (const column of this.#columns.values()) column.checkSize();
    for (const [column, [holder, name]] of this.#places) holder[name] = column.bytes();
    return this.#reply;
  }

  #parse(bytes: Uint8Array): Message & Fields {
    try {
      return fromBinary(this.type, bytes, { readUnknownFields: false });
    } catch (cause) {
      throw new DataLossError(`the reply is not a valid ${this.type.typeName}`, { cause });
    }
  }

  #merge(type: DescMessage, part: Message & Fields, joined: Fields, prefix: string): void {
    for (const field of type.fields) {
      const path = prefix + field.name;
      if (path === "framing" || !isFieldSet(part, field)) continue;
      const name = (field.oneof ?? field).localName;
      const value = part[name];
      if (value instanceof Uint8Array) {
        this.#addPiece(path, value, joined, name);
      } else if (Array.isArray(value)) {
        if (path !== this.streamed) for (const element of value) (joined[name] as unknown[]).push(element);
      } else if (field.fieldKind === "message" && field.oneof === undefined) {
        const inner = (joined[name] ??= create(field.message));
        this.#merge(field.message, value as Message & Fields, inner as Fields, `${path}.`);
      } else {
        joined[name] = value;
      }
    }
  }

  #addPiece(path: string, piece: Uint8Array, holder: Fields, name: string): void {
    const column = this.#columns.get(path) ?? new JoinedColumn(path);
    this.#columns.set(path, column);
    if (path === this.streamed) {
      column.count(piece);
    } else {
      column.append(piece);
      this.#places.set(column, [holder, name]);
    }
  }
}
