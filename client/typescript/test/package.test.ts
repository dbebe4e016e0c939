import assert from "node:assert/strict";
import { test } from "node:test";

import * as knaster from "../src/index.js";
import { useDaemon } from "./support/daemon.js";
import { promisedOutput, readmeExamples, runScript } from "./support/scripts.js";

const { address } = useDaemon();
const variables = { KNASTER_SERVER: address };

test("the README's examples print what they say, and end by themselves", async () => {
  const code = readmeExamples().join("\n");
  assert.match(promisedOutput(code), /^\(Add .*NOT_FOUND\n$/s);
  assert.deepEqual(await runScript(code, variables), { stdout: promisedOutput(code), stderr: "" });
});

test("import and require give the same functions and classes", async () => {
  const code = `
    const required = require("knaster");
    import("knaster").then((imported) => {
      console.log(Object.keys(required).filter((name) => imported[name] === required[name]).join());
    });`;
  assert.equal((await runScript(code, variables, "commonjs")).stdout, `${Object.keys(knaster).join()}\n`);
});

test("a call keeps Node alive, but no client does after a failure, a cancellation or a long timeout", async () => {
  const code = `
    const { connect } = require("knaster");
    const client = connect(process.env.KNASTER_SERVER);
    (async () => {
      await connect({ address: process.env.KNASTER_SERVER + "-missing", attempts: 2 })
        .getInfo()
        .catch((error) => console.log(error.code));
      const buffer = await client.uploadBuffer("b", new Uint8Array(20 << 20), { timeoutMs: 1e9 });
      for await (const piece of buffer.downloadPieces()) break;
      console.log(buffer.image.version);
    })();`;
  assert.deepEqual(await runScript(code, variables, "commonjs"), { stdout: "UNAVAILABLE\n1\n", stderr: "" });
});
