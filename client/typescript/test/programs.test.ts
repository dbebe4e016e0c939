import assert from "node:assert/strict";
import { test } from "node:test";

import { type Program, ProgramBuilder, type ScalarType, type Value } from "../src/index.js";
import { useDaemon } from "./support/daemon.js";
import { MIB, sameBytes, seededBytes } from "./support/data.js";

const { client } = useDaemon();

/** Runs one workgroup of a program whose one buffer is `out`. */
async function outputOf(program: Program, first: number[]): Promise<number[]> {
  const out = { data: Uint32Array.from(first), download: true };
  const { outputs } = await client.dispatch([{ program, grid: { x: 1 } }], { out });
  return [...new Uint32Array(outputs.out.data.buffer)];
}

test("each operator computes what JavaScript does", async () => {
  const b = new ProgramBuilder(1);
  const [x, y] = [b.constant("i32", -45), b.constant("i32", 7)];
  const [yes, no] = [b.constant("bool", true), b.constant("bool", false)];
  const cases: [Value<ScalarType>, number | boolean][] = [
    [x.add(y), -38],
    [x.subtract(y), -52],
    [x.multiply(y), -315],
    [x.divide(y), -6],
    [x.remainder(y), -45 % 7],
    [x.min(y), -45],
    [x.max(y), 7],
    [x.negate(), 45],
    [x.bitAnd(y), -45 & 7],
    [x.bitOr(y), -45 | 7],
    [x.bitXor(y), -45 ^ 7],
    [x.bitNot(), ~-45],
    [x.shiftLeft(y), -45 << 7],
    [x.shiftRight(2), -45 >> 2],
    [b.constant("u64", 2n ** 64n - 1n).popcount(), 64],
    [b.constant("f32", 2.5).multiply(3), 7],
    [yes.and(no), false],
    [yes.or(no), true],
    [no.not(), true],
    [no.select(x, 3), 3],
    ...[6, 7, 8].flatMap((other): [Value<ScalarType>, boolean][] => [
      [y.equal(other), other === 7],
      [y.notEqual(other), other !== 7],
      [y.less(other), 7 < other],
      [y.lessEqual(other), 7 <= other],
      [y.greater(other), 7 > other],
      [y.greaterEqual(other), 7 >= other],
    ]),
  ];
  const out = b.output("out", "u32");
  for (const [i, [value]] of cases.entries()) out.store(i, value.cast("u32"));
  const expected = cases.map(([, value]) => Number(value) >>> 0);
  assert.deepEqual(await outputOf(b.build(), new Array<number>(cases.length).fill(0)), expected);
});

test("each atomic is done once, however often its value is used", async () => {
  const b = new ProgramBuilder(1);
  const out = b.inOut("out", "u32");
  const ops = ["add", "and", "or", "xor", "min", "max", "exchange"] as const;
  for (const [i, op] of ops.entries()) out.atomic(op, i, 10);
  const found = out.compareExchange(7, 12, 1);
  out.store(8, found.add(found));
  assert.deepEqual(await outputOf(b.build(), new Array<number>(9).fill(12)), [22, 8, 14, 6, 10, 12, 10, 1, 24]);
});

test("variables, loops, branches and shared memory", async () => {
  const b = new ProgramBuilder({ x: 4 });
  const out = b.output("out", "u32");
  const ids = b.shared("ids", "u32", 4);
  const id = b.localId();
  ids.store(id, id.add(1));
  b.barrier();
  const sum = b.variable("u32", b.workgroupId());
  const before = sum.get();
  b.loop(0, id.add(1), (i) => sum.set(sum.get().add(ids.load(i))));
  b.if(id.equal(0), () => b.return());
  b.if(
    id.less(3),
    () => out.store(id, sum.get().add(before)),
    () => b.region("last", () => out.store(id, out.length())),
  );
  assert.deepEqual(await outputOf(b.build(), [9, 9, 9, 9]), [0, 3, 6, 4]);
});

test("buffers of several parts keep apart, and a kept program takes typed parameters", async () => {
  const b = new ProgramBuilder();
  const i = b.invocationId();
  b.output("to", "u32").store(i, b.input("from", "u32").load(i).bitXor(b.parameter("mask", "u32")));
  await client.compileProgram(b.build(), { keep: "xor" });
  const { program } = await client.program("xor").download();
  assert.equal((await client.program("xor").compile()).digest, (await client.compileProgram(program)).digest);

  const from = new Uint32Array(seededBytes(2 * MIB).buffer);
  const buffers = {
    odd: { data: Uint8Array.of(1, 2, 3), download: true },
    from: { data: from },
    to: { zeroBytes: from.byteLength, download: true },
  };
  const { outputs } = await client.dispatch([{ program: "xor", parameters: { mask: { u32: 5 } } }], buffers);
  const expected = from.map((word) => word ^ 5);
  assert.ok(sameBytes(new Uint32Array(outputs.to.data.buffer), expected));
  assert.deepEqual([outputs.odd.data, outputs.from.data], [Uint8Array.of(1, 2, 3), new Uint8Array()]);
  await assert.rejects(client.dispatch([{ program: "xor", parameters: { mask: 5 } }], buffers), {
    message: /parameters\.mask is 5.*have a type/,
  });
});

test("mistakes are caught by the types, the builder or the daemon", async () => {
  const b = new ProgramBuilder();
  const one = b.constant("f32", 1);
  assert.throws(() => one.add(new ProgramBuilder().constant("f32", 1)), { message: /another ProgramBuilder/ });
  // @ts-expect-error: nothing converts without a cast
  b.region("scale", () => one.add(b.invocationId()));
  await assert.rejects(client.compileProgram(b.build()), { code: "INVALID_ARGUMENT", message: /"scale".*f32 and u32/ });
  b.constant("u32", -1);
  await assert.rejects(client.compileProgram(b.build()), { message: /u32 is -1/ });
});
