import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import {
  f64,
  FailedPreconditionError,
  formatTerm,
  NotFoundError,
  op,
  pattern,
  rewrite,
  rule,
  type Term,
  termTable,
  variables,
} from "../src/index.js";
import { useDaemon } from "./support/daemon.js";
import { all } from "./support/data.js";

const { client } = useDaemon();
const [x, y] = variables("x", "y");
const [a, b] = [op("a"), op("b")];

test("rewrites take conditions, and a goal stops them", async () => {
  const rules = [rewrite(op("f", x, y), x, { when: { different: [[x, y]] } })];
  const terms = [op("f", a, b), op("f", a, a)];
  const { extraction } = await client.saturate({ terms, rules, extract: true });
  assert.deepEqual([extraction.term(0), extraction.text(1)], [a, "(f a a)"]);
  assert.deepEqual(extraction.costs, Float64Array.of(1, 3));
  assert.throws(() => extraction.term(2), NotFoundError);
  const until = pattern({ equal: [[op("f", a, b), a]] });
  assert.equal((await client.saturate({ terms, rules, until })).summary.stopReason, "goal");
});

test("costs, subsumption and unions steer the extraction", async () => {
  const best = async (options: Parameters<typeof client.saturate>[0]) =>
    (await client.saturate({ extract: true, ...options })).extraction.text();
  const terms = termTable([a], [[a, b]]);
  assert.equal(await best({ terms, extract: { opCosts: { a: 5 } } }), "b");
  assert.equal(await best({ terms, extract: { opCosts: new Map([["b", 5]]) } }), "a");
  assert.equal(await best({ terms: [a], rules: [rewrite(a, op("g", b), { subsume: true })] }), "(g b)");
  await assert.rejects(best({ terms: [a], extract: { opCosts: { a: Infinity } } }), { message: /finite cost/ });
});

test("literals keep their type and value, and print as the daemon prints them", async () => {
  const egraph = await client.createEGraph("literals");
  await egraph.runEgglog("(datatype E (Nil) (R i64 f64 bool String E))");
  const cases = [
    [-(2n ** 63n), f64(2), true, 'a "b" \\ \n\t é'],
    [2n ** 53n + 1n, f64(-0.25), false, ""],
    [0n, f64(1e300), false, "12"],
    [2n, f64(1e-7), false, "\\n"],
    [4n, f64(0.1 + 0.2), false, "("],
    [5n, f64(0.1), false, " "],
    [3n, f64(1e18), false, "()"],
    [1n, f64(-Infinity), true, "true"],
  ] as const;
  for (const literals of cases) {
    const term = op("R", ...literals, op("Nil"));
    const { extraction } = await egraph.saturate({ terms: [term], extract: true });
    assert.deepEqual(extraction.term(), term);
    const { rows } = await egraph.search(`(= e (R ${literals[0]} f b s n))`);
    assert.deepEqual(rows[0]?.slice(1, 4), [literals[1].f64, literals[2], literals[3]]);
    const { output } = await egraph.runEgglog(`(extract ${extraction.text()})`);
    assert.equal(output, `${extraction.text()}\n`);
  }
  const { rows } = await egraph.search(pattern({ terms: [op("R", 1, x, true, y, op("Nil"))] }));
  assert.deepEqual(rows[0]?.slice(1), [-Infinity, "true"]);
});

test("a rule sets, adds and deletes", async () => {
  const egraph = await client.createEGraph("actions");
  await egraph.runEgglog("(datatype E (Old) (Gone) (New)) (function size (E) i64 :no-merge) (Old) (Gone)");
  const old = op("Old");
  const actions = { additions: [op("New")], sets: [[op("size", old), 7]], deletions: [op("Gone")] } as const;
  await egraph.saturate({ rules: [rule({ query: { terms: [old] }, ...actions })], limits: { maxIterations: 1 } });
  const { output } = await egraph.runEgglog("(extract (size (Old))) (print-size New) (print-size Gone)");
  assert.equal(output, "7\n1\n0\n");
});

test("a deep term needs no stack, and a shared one stays small", async () => {
  let [deep, shared]: [Term, Term] = [a, a];
  for (let i = 0; i < 20_000; i++) deep = op("s", deep);
  for (let i = 0; i < 60; i++) shared = op("p", shared, shared);
  assert.equal(termTable([shared]).nodes.length, 61);
  const { extraction } = await client.saturate({ terms: [deep, shared], extract: true });
  assert.equal(extraction.text(0), `${"(s ".repeat(20_000)}a${")".repeat(20_000)}`);
  assert.throws(() => extraction.text(1), { code: "RESOURCE_EXHAUSTED" });
});

test("what is no term is refused", async () => {
  const children: Term[] = [];
  const cycle = { op: "f", children };
  children.push(op("g", cycle));
  assert.throws(() => formatTerm(cycle), { code: "INVALID_ARGUMENT", message: /contains itself/ });
  assert.throws(() => termTable([op("f", undefined as never)]), { message: /^a term is undefined/ });
  assert.throws(() => rewrite(a, b, { if: {} } as never), { message: /no field "if"/ });
  await assert.rejects(client.saturate({ terms: [op("f", 2 ** 60)] }), { message: /bigint past 2\^53/ });
});

test("events come in order, and the result last", async () => {
  const program = ['(relation R (i64)) (input R "in") (extract 1)', '(rule ((R 1)) ((R 2))) (run 1) (output "out" 2)'];
  const events = await all(client.runEgglogEvents(program, { files: { in: "1\n" } }));
  const described = events.map((event) => {
    if (event.kind === "output") return [event.file, event.text];
    return event.kind === "iteration" ? event.iteration : event.result.summary.rows;
  });
  assert.deepEqual(described, [["", "1\n"], 1, ["out", "2\n"], 2]);
});

// gRPC drops what is unread when an error arrives.
test("all output comes before a failure, even to a slow reader", async () => {
  const line = `"${"x".repeat(50_000)}"`;
  const program = `(let $line ${line}) ${"(extract $line) (extract 1) ".repeat(150)} (check (= 1 2))`;
  const printed = `${line}\n1\n`.repeat(150);
  await assert.rejects(
    client.runEgglog(program),
    (error) => error instanceof FailedPreconditionError && error.output === printed,
  );
  let output = "";
  await assert.rejects(async () => {
    for await (const event of client.runEgglogEvents(program)) {
      if (output === "") await sleep(200);
      if (event.kind === "output") output += event.text;
    }
  }, FailedPreconditionError);
  assert.equal(output.length, printed.length);
});
