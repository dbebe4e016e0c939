// From a method's arguments to its request. Options are flat in the API, and some have a place of their own here.
import { randomUUID } from "node:crypto";

import type { DescMessage, Message } from "@bufbuild/protobuf";

import { checkObject, type Fields } from "./checks.js";
import { encode } from "./encode.js";

export interface RequestIds {
  /** Whether a change without an id gets one. */
  makeUp: boolean;
  /** Whether a request that has its id beside its other fields changes an image. */
  changes?: boolean;
}

function idFor(given: unknown, changes: boolean, makeUp: boolean): unknown {
  return changes && makeUp && (given === undefined || given === "") ? randomUUID() : given;
}

function withChange({ expectedVersion, requestId, retention, replace, ...fields }: Fields, makeUp: boolean): Fields {
  const changes = Boolean(fields.name) && fields.dryRun !== true;
  return { ...fields, change: { expectedVersion, retention, replace, requestId: idFor(requestId, changes, makeUp) } };
}

export function requestOf(type: DescMessage, given: Fields, { makeUp, changes = false }: RequestIds): Message {
  const fields = type.field.change === undefined ? { ...given } : withChange(given, makeUp);
  if (type.field.keep !== undefined && fields.keep !== undefined) {
    const keep = typeof fields.keep === "string" ? { name: fields.keep } : checkObject("keep", fields.keep);
    fields.keep = withChange(keep, makeUp);
  }
  if (type.field.requestId !== undefined) fields.requestId = idFor(fields.requestId, changes, makeUp);
  if (type.field.idFormat === undefined) return encode(type, fields);
  return encode(type, { ...fields, format: undefined, idFormat: fields.format });
}
