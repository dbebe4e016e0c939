// Replies that a sound daemon of this release never sends.
import assert from "node:assert/strict";
import { test } from "node:test";

import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";

import { DownloadGraphResponseSchema as Reply } from "../src/generated/knaster/v1/graph_pb.js";
import type { DownloadGraphResult } from "../src/index.js";
import { decode } from "../src/wire/decode.js";
import { Joiner } from "../src/wire/join.js";

function join(...parts: MessageInitShape<typeof Reply>[]): DownloadGraphResult {
  const joiner = new Joiner(Reply);
  for (const part of parts) joiner.add(toBinary(Reply, create(Reply, part)));
  return decode(Reply, joiner.finish()) as DownloadGraphResult;
}

const targets = (...bytes: number[]) => ({ graph: { targets: Uint8Array.from(bytes) } });
const announcing = (size: bigint, path = "graph.targets") => ({
  framing: { more: true, columnBytes: { [path]: size } },
});

test("a column may be cut within an entry, announced or not", () => {
  const pieces = [{ ...targets(1, 0, 0, 0, 2), framing: { more: true } }, targets(1, 0, 0)];
  assert.deepEqual(join(...pieces).graph.targets, Uint32Array.of(1, 258));
  assert.deepEqual(join(announcing(8n), ...pieces).graph.targets, Uint32Array.of(1, 258));
});

test("a reply that is cut off, or not of its announced size, is lost data", () => {
  const lost = (message: RegExp) => ({ code: "DATA_LOSS", message });
  assert.throws(() => join(), lost(/cut off/));
  assert.throws(() => join(announcing(0n)), lost(/cut off/));
  assert.throws(() => join(announcing(8n), targets(1, 0, 0, 0)), lost(/announced 8 bytes/));
  assert.throws(() => join(announcing(2n), targets(1, 0, 0, 0)), lost(/announced 2 bytes/));
  assert.throws(() => join(targets(1, 0, 0)), lost(/within an entry/));
  assert.throws(() => new Joiner(Reply).add(Uint8Array.of(0x0a, 0x7f)), lost(/not a valid/));
  assert.throws(() => join(announcing(2n ** 60n), targets(1)), { code: "RESOURCE_EXHAUSTED" });
});

test("a later release may add columns, kinds and enum values", () => {
  const { image } = join(announcing(4n, "graph.weights"), { image: { name: "g", residence: 99 as never } });
  assert.deepEqual([image.name, image.kind, image.residence], ["g", "unknown", "unknown"]);
});
