import assert from "node:assert/strict";
import { test } from "node:test";

import {
  InvalidArgumentError,
  NotFoundError,
  op,
  pattern,
  type Progress,
  ResourceExhaustedError,
  rewrite,
  variables,
} from "../src/index.js";
import { useDaemon } from "./support/daemon.js";
import { MIB } from "./support/data.js";

const { client } = useDaemon();
const [x] = variables("x");
const rules = [rewrite(op("Wrap", x), x)];
const wrapped = (leaf: string) => ({ terms: [op("Wrap", op(leaf))] });

test("problems start from the image, and fail alone", async () => {
  const egraph = await client.createEGraph("declared");
  await egraph.runEgglog("(datatype E (A) (Wrap E))");
  const problem = wrapped("A");
  const until = pattern({ terms: [op("A")] });
  const problems = [problem, { ...problem, limits: { maxSeconds: -1 } }, { ...problem, until }];
  const { image, results } = await egraph.saturateBatch(problems, { rules });
  assert.deepEqual([image.version, (await egraph.describe()).version], [2, 2]);

  const [solved, failed, stopped] = results;
  const { summary, extraction } = await egraph.saturate({ ...problem, rules, extract: true, dryRun: true });
  assert.deepEqual(solved, { summary, extraction });
  assert.equal(solved.extraction.text(), "(A)");
  assert.ok(failed?.error instanceof InvalidArgumentError);
  assert.match(failed.error.message, /max_seconds/);
  assert.deepEqual([stopped?.summary?.stopReason, stopped?.extraction?.text()], ["goal", "(Wrap (A))"]);
});

test("what is wrong with the whole batch fails the call", async () => {
  assert.deepEqual((await client.saturateBatch([])).results, []);
  await assert.rejects(client.egraph("missing").saturateBatch([{}]), NotFoundError);
  await assert.rejects(client.saturateBatch([{}, { term: [] } as never]), { message: /"problems\[1\]\.term"/ });
  await assert.rejects(client.saturateBatch([[op("a")] as never]), InvalidArgumentError);
});

test("a batch spans several parts each way", async () => {
  // Names of differing lengths leave the columns of the results at every alignment.
  const leaves = Array.from({ length: 300 }, (_, i) => "x".repeat(60_000 + i));
  const parts = { send: 0, receive: 0 };
  const onProgress = ({ direction }: Progress) => parts[direction]++;
  const { results } = await client.saturateBatch(leaves.map(wrapped), { rules, onProgress });
  assert.ok(parts.send > 4 && parts.receive > 4, JSON.stringify(parts));
  assert.equal(results.length, leaves.length);
  for (const [i, { extraction }] of results.entries()) {
    assert.ok(extraction?.text() === leaves[i], `problem ${i}`);
    assert.equal(extraction?.nodes.buffer.byteLength, 4);
  }
});

test("a problem may fill a part, but its result may not", async () => {
  const terms = Array.from({ length: 16 }, (_, i) => op("x".repeat(MIB - 100 - i)));
  const { results } = await client.saturateBatch([wrapped("x".repeat(MIB / 2)), { terms }, wrapped("x")]);
  assert.ok(results[1]?.error instanceof ResourceExhaustedError);
  assert.deepEqual([results[0]?.extraction?.totalCost, results[2]?.extraction?.totalCost], [2, 2]);
});
