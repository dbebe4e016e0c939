import assert from "node:assert/strict";
import { test } from "node:test";

import { type FactColumnInput, InvalidArgumentError } from "../src/index.js";
import { useDaemon } from "./support/daemon.js";

const { client } = useDaemon();

test("a download has typed arrays, and goes back up", async () => {
  const egraph = await client.createEGraph("e");
  await egraph.runEgglog("(relation R (i64 f64 String)) (relation Copy (i64 f64 String))");
  await client.uploadFacts("e", "R", [
    { type: "i64", values: [1n - 2n ** 63n] },
    { type: "f64", values: Float32Array.of(0.5) },
    { type: "string", values: ["grüß"] },
  ]);
  await egraph.uploadFacts("Copy", (await egraph.downloadFacts("R")).columns);
  assert.deepEqual((await client.downloadFacts("e", "Copy")).columns, [
    { type: "i64", sort: "i64", values: BigInt64Array.of(1n - 2n ** 63n) },
    { type: "f64", sort: "f64", values: Float64Array.of(0.5) },
    { type: "string", sort: "String", values: ["grüß"] },
  ]);
});

test("what would lose something is not sent", async () => {
  const column = (type: string, values: unknown) => ({ type, values });
  const refusals: [unknown[], RegExp][] = [
    [[column("i64", [1, 1.5])], /columns\[0\]\.values\[1\] is 1\.5/],
    [[column("i64", [2 ** 53])], /a bigint past 2\^53/],
    [[column("i64", BigUint64Array.of(2n ** 63n))], /is 9223372036854775808n/],
    [[column("class", [-1])], /from 0 to 4294967295/],
    [[column("f64", [1n])], /must be a number/],
    [[column("bool", [2])], /must be a boolean/],
    [[column("unit", [0])], /must be null/],
    [[column("string", ["\ud800"])], /lone surrogates/],
    [[column("string", "ab")], /must be an array/],
    [[column("int", [1])], /columns\[0\]\.type is 'int'/],
    [[column("i64", [1, 2]), column("bool", [true])], /columns\[1\] has the length 1, but must have 2/],
    [[[1, 2]], /must be a plain object/],
  ];
  for (const [columns, message] of refusals) {
    const upload = client.uploadFacts("absent", "R", columns as FactColumnInput[]);
    await assert.rejects(upload, InvalidArgumentError);
    await assert.rejects(upload, { message });
  }
});
