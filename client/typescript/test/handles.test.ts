import assert from "node:assert/strict";
import { test } from "node:test";

import { AbortedError, NotFoundError } from "../src/index.js";
import { useDaemon } from "./support/daemon.js";
import { all } from "./support/data.js";

const { client } = useDaemon();

test("a fork is a handle of the same kind, and its info narrows by kind", async () => {
  const graph = await client.uploadGraph("g", { sources: [0], targets: [1] });
  const fork = await graph.fork("h", { retention: { pinned: true } });
  await fork.edit({ add: { sources: [1], targets: [0] } }, { expectedVersion: 1 });
  const info = await fork.describe();
  assert.ok(info.kind === "graph");
  assert.deepEqual([info.name, info.version, info.graph.edges, info.retention], ["h", 2, 2, { pinned: true }]);
  assert.equal((await graph.describe()).graph?.edges, 1);
  await assert.rejects(fork.delete({ expectedVersion: 1 }), AbortedError);
});

test("lists go through every page", async () => {
  const names = ["a", "b", "c", "d", "e"].map((letter) => `page-${letter}`);
  await Promise.all(names.map((name) => client.uploadBuffer(name, new Uint8Array(1))));
  await Promise.all(names.map((name) => client.inWorkspace(name).uploadBuffer("b", new Uint8Array(1))));
  const namesOf = async (list: AsyncIterable<{ name: string }>) => (await all(list)).map(({ name }) => name);
  assert.deepEqual(await namesOf(client.listImages({ prefix: "page-", pageSize: 2 })), names);
  assert.deepEqual(await namesOf(client.listWorkspaces({ pageSize: 2 })), ["default", ...names]);
});

test("a handle of regions is the source of its queries", async () => {
  const regions = await client.uploadRegions("r", { pattern: [0, 0, 0], start: [7, 1, 2], end: [8, 3, 5] });
  const { permutation } = await regions.sort({ withPermutation: true, keep: "sorted" });
  assert.deepEqual(permutation, Uint32Array.of(1, 2, 0));
  assert.deepEqual((await client.regions("sorted").cluster()).survivor, Uint8Array.of(1, 0, 1));
  const merged = await regions.merge();
  assert.deepEqual([merged.regions.end, merged.kept], [Uint32Array.of(5, 8), undefined]);
});

test("results are plain data, which can go to a worker", async () => {
  const egraph = await client.createEGraph("e");
  await egraph.runEgglog("(datatype E (A)) (let $a (A))");
  for (const result of [await egraph.extract(), await egraph.download(), await client.getInfo()]) {
    assert.deepEqual(structuredClone(result), result);
  }
});

test("only a request makes or empties an e-graph", async () => {
  const program = "(datatype E (A)) (A)";
  await assert.rejects(client.egraph("made").runEgglog(program), NotFoundError);
  const egraph = await client.createEGraph("made");
  await egraph.runEgglog(program);
  await assert.rejects(client.createEGraph("made"), AbortedError);
  assert.equal((await egraph.describe()).egraph?.rows, 1);
  const { image } = await client.createEGraph("made", { replace: true });
  assert.deepEqual([image.egraph?.rows, image.replacedKind, image.replacedVersion], [0, "egraph", 2]);
  assert.equal((await client.createEGraph("made", { expectedVersion: 3 })).image.version, 4);
});
