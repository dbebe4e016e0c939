import assert from "node:assert/strict";
import { getEventListeners, once } from "node:events";
import { constants, createServer } from "node:http2";
import { join } from "node:path";
import { test } from "node:test";

import { CancelledError, connect, DeadlineExceededError, KnasterError, NotFoundError } from "../src/index.js";
import { ENDLESS, scratchFolder, untilRunningJobs, useDaemon } from "./support/daemon.js";

const { address, client } = useDaemon();

test("an error has its class, name and code", async () => {
  const error = await client
    .image("missing")
    .describe()
    .catch((thrown: unknown) => thrown);
  assert.ok(error instanceof NotFoundError && error instanceof KnasterError);
  assert.equal(error.code, "NOT_FOUND");
  assert.match(error.stack ?? "", /^NotFoundError: .*missing/);
  assert.ok(!("retryAfterMs" in error));
});

test("a signal that is already aborted prevents the call", async () => {
  const signal = AbortSignal.abort("enough");
  await assert.rejects(client.uploadBuffer("early", new Uint8Array(), { signal }), {
    code: "CANCELLED",
    cause: "enough",
  });
  await assert.rejects(client.image("early").describe(), NotFoundError);
});

test("a signal that times out is a deadline, and so is a timeout of 0", async () => {
  await assert.rejects(client.runEgglog(ENDLESS, { signal: AbortSignal.timeout(20) }), DeadlineExceededError);
  await assert.rejects(client.runEgglog(ENDLESS, { timeoutMs: 0 }), DeadlineExceededError);
  await untilRunningJobs(client, 0);
});

test("a reset that comes just before our own timer is the deadline", async (t) => {
  const server = createServer().listen(join(scratchFolder(), "socket"));
  t.after(() => server.close());
  await once(server, "listening");
  const reset = connect(`unix:${server.address() as string}`);
  t.after(() => reset.close());
  // Only the clock moves, so the reset always comes first.
  let now = Date.now();
  t.mock.method(Date, "now", () => now);
  for (const [elapsed, kind] of [
    [599_990, DeadlineExceededError],
    [300_000, CancelledError],
  ] as const) {
    server.once("stream", (stream) => {
      now += elapsed;
      stream.close(constants.NGHTTP2_CANCEL);
    });
    await assert.rejects(reset.getInfo({ timeoutMs: 600_000 }), kind);
  }
});

test("timeouts past the range of Node's timers do not fire", async () => {
  for (const timeoutMs of [2 ** 31 + 0.5, 1e12, Infinity]) {
    assert.equal((await client.runEgglog("(extract 1)", { timeoutMs })).output, "1\n");
  }
});

test("calls that share a signal add one listener, all stop, and leave none", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const calls = Array.from({ length: 12 }, () => assert.rejects(client.runEgglog(ENDLESS, { signal }), CancelledError));
  await client.checkHealth({ signal });
  assert.equal(getEventListeners(signal, "abort").length, 1);
  controller.abort();
  await Promise.all(calls);
  assert.equal(getEventListeners(signal, "abort").length, 0);
  await untilRunningJobs(client, 0);
});

test("close cancels the calls of derived clients, and refuses later ones", async () => {
  const closing = connect(address);
  const call = assert.rejects(closing.inWorkspace("other").runEgglog(ENDLESS), CancelledError);
  await untilRunningJobs(client, 1);
  closing.close();
  await call;
  await assert.rejects(closing.getInfo(), { code: "CANCELLED", message: /closed/ });
  await untilRunningJobs(client, 0);
});

test("leaving a loop over events stops the work, and keeps nothing", async () => {
  const egraph = client.egraph("left");
  const events = () => egraph.runEgglogEvents(["(extract 1)", ENDLESS], { expectedVersion: 0 });
  for await (const event of events()) if (event.kind === "iteration") break;
  await untilRunningJobs(client, 0);
  await assert.rejects(async () => {
    for await (const event of events()) if (event.kind === "output") throw new Error("the disk is full");
  }, /the disk is full/);
  await untilRunningJobs(client, 0);
  await assert.rejects(egraph.describe(), NotFoundError);
});

test("a callback's error stops the work, and is thrown as it is", async () => {
  const failure = new Error("mine");
  const fail = () => {
    throw failure;
  };
  for (const options of [{ onIteration: fail }, { onProgress: fail }]) {
    await assert.rejects(client.runEgglog(ENDLESS, options), (error) => error === failure);
    await untilRunningJobs(client, 0);
  }
});
