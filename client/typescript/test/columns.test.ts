import assert from "node:assert/strict";
import { test } from "node:test";

import type { GraphInput } from "../src/index.js";
import { useDaemon } from "./support/daemon.js";

const { client } = useDaemon();

test("any kind of array is a column, and results have typed arrays", async () => {
  const graph = await client.uploadGraph("g", {
    offsets: [0, 2n, 3, 3] as number[],
    targets: Uint32Array.of(9, 1, 2, 0, 9).subarray(1, 4),
    kinds: Float64Array.of(1, 2, 2 ** 32 - 1),
    sites: BigInt64Array.of(1n, 0n, -1n),
  });
  const { offsets, targets, kinds, sites } = (await graph.download()).graph;
  assert.deepEqual(offsets, BigUint64Array.of(0n, 2n, 3n, 3n));
  assert.deepEqual(targets, Uint32Array.of(1, 2, 0));
  assert.deepEqual(kinds, Uint32Array.of(1, 2, 2 ** 32 - 1));
  assert.deepEqual(sites, Int32Array.of(1, 0, -1));
});

test("a download can be uploaded as it is", async () => {
  const rows = { eclass: [4, 7], op: [0, 1], childrenLen: [0, 1], children: [4], cost: [0.5, Infinity] };
  const first = await client.uploadEGraph("e", { rows: { ...rows, subsumed: [false, true] }, opNames: ["a", "f"] });
  const { egraph } = await first.download();
  assert.deepEqual(egraph.rows.cost, Float64Array.of(0.5, Infinity));
  assert.deepEqual(egraph.rows.subsumed, Uint8Array.of(0, 1));
  assert.deepEqual((await (await client.uploadEGraph("e2", egraph)).download()).egraph, egraph);

  const edges = await client.uploadGraph("g", { sources: [1], targets: [0], nodeNames: ["é", "😀"] });
  const { graph } = await edges.download();
  assert.deepEqual((await (await client.uploadGraph("g2", graph)).download()).graph, graph);
});

test("a value that would wrap, round or be ignored is refused, with its place", async () => {
  const refused: [GraphInput, RegExp][] = [
    [{ targets: [0, -1] }, /^graph\.targets\[1\] is -1,/],
    [{ targets: Int32Array.of(-1) }, /^graph\.targets\[0\] is -1,/],
    [{ targets: [2 ** 32] }, /to 4294967295$/],
    [{ targets: [0.5] }, /whole number/],
    [{ targets: [NaN] }, /is NaN/],
    [{ targets: new Array<number>(1) }, /is undefined/],
    [{ targets: "12" as never }, /must be an array/],
    [{ sites: [2 ** 31] }, /to 2147483647$/],
    [{ offsets: [2 ** 53] }, /bigint past 2\^53/],
    [{ nodeCount: -1 }, /^graph\.nodeCount is -1,/],
    [{ nodeNames: ["a", "\ud800"] }, /^graph\.nodeNames\[1\].*surrogates/],
    [{ target: [0] } as never, /"graph\.target"/],
  ];
  for (const [graph, message] of refused) {
    await assert.rejects(client.uploadGraph("refused", graph), { code: "INVALID_ARGUMENT", message });
  }
});

test("so is a bad option, by a rejection and never by a throw", async () => {
  const graph = client.graph("never-looked-for");
  const refused: [Promise<unknown>, RegExp][] = [
    // @ts-expect-error: the types know the options
    [graph.reach([0], { maxDeph: 1 }), /"maxDeph"/],
    // @ts-expect-error: and the formats
    [graph.reach([0], { format: "values" }), /one of ids, names, bitset, none/],
    // @ts-expect-error: a list has ids or names, not both
    [graph.reach(["a", 1]), /^sources\[1\] is 1,/],
    [graph.describe({ timeoutMs: NaN }), /^timeoutMs/],
    [graph.fork(""), /name/],
    [client.runEgglog("", { scheduler: { simple: {}, backOff: {} } }), /both simple and backOff/],
    [client.uploadBuffer("b", "text" as never), /^data is 'text'/],
    [client.uploadBuffer("b", new Uint8Array(2), { sizeBytes: 3 }), /^sizeBytes is 3/],
  ];
  await Promise.all(refused.map(([call, message]) => assert.rejects(call, { code: "INVALID_ARGUMENT", message })));
});

test("the format chooses the type of a result, even of an empty one", async () => {
  const graph = await client.uploadGraph("g", { sources: [0], targets: [1], nodeNames: ["a", "b"] });
  const names: string[] = (await graph.step(["b"], { format: "names" })).nodes;
  const ids: Uint32Array = (await graph.step([1])).nodes;
  assert.deepEqual([names, ids], [[], new Uint32Array()]);
  const { bitset } = await graph.reach([0], { format: "bitset", keep: "seen" });
  assert.deepEqual(bitset, Uint32Array.of(3));
  assert.deepEqual((await graph.step({ bitset })).nodes, Uint32Array.of(1));
  assert.deepEqual((await graph.step({ buffer: "seen" })).nodes, Uint32Array.of(1));
});

test("depths are u32 however narrowly they travel", async () => {
  for (const length of [3, 300]) {
    const sources = Uint32Array.from({ length }, (_, i) => i);
    const chain = await client.uploadGraph("chain", { sources, targets: sources.map((node) => node + 1) });
    assert.deepEqual((await chain.reach([0], { withDepths: true })).depths, Uint32Array.of(...sources, length));
  }
});
