import assert from "node:assert/strict";
import { createReadStream, createWriteStream } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { CancelledError, connect, NotFoundError, type Progress } from "../src/index.js";
import { ENDLESS, scratchFolder, startDaemon, untilRunningJobs, useDaemon } from "./support/daemon.js";
import { all, MIB, sameBytes, seededBytes } from "./support/data.js";

const { client } = useDaemon();
const folder = scratchFolder();

/** Fills the same memory for each piece. */
function* reusing(data: Uint8Array, size: number): Generator<Uint8Array> {
  const memory = new Uint8Array(size);
  for (let at = 0; at < data.length; at += size) {
    const piece = data.subarray(at, at + size);
    memory.set(piece);
    yield memory.subarray(0, piece.length);
  }
}

test("bytes survive at every size around a part's", async () => {
  for (const size of [0, 1, MIB - 100, MIB - 1, MIB, MIB + 1, 2 * MIB, 5 * MIB + 3]) {
    const sent = seededBytes(size + 1, size).subarray(1);
    const buffer = await client.uploadBuffer("b", sent);
    const { data } = await buffer.download();
    assert.ok(sameBytes(data, sent), `${size} bytes`);
    assert.equal(data.buffer.byteLength, size);
    assert.ok(sameBytes(Buffer.concat(await all(buffer.downloadPieces())), sent), `${size} bytes in pieces`);
  }
});

test("an upload takes memory, lists, generators and streams", async () => {
  const data = seededBytes(3 * MIB);
  const halves = [data.subarray(0, 5), new Uint8Array(), data.subarray(5)];
  const sources = [
    data.buffer,
    new Float64Array(data.buffer),
    new DataView(data.buffer),
    halves,
    reusing(data, 70_001),
    Readable.from(halves),
    new Blob([data]).stream(),
  ];
  for (const [i, source] of sources.entries()) {
    assert.ok(sameBytes((await (await client.uploadBuffer("b", source)).download()).data, data), `source ${i}`);
  }
  assert.equal((await client.uploadBuffer("b", Readable.from([]))).image.buffer?.lengthBytes, 0);
});

test("a stream too long to keep for a retry goes through a file and back", async () => {
  const data = seededBytes(35 * MIB);
  const buffer = await client.uploadBuffer("long", reusing(data, MIB), { sizeBytes: data.length });
  await pipeline(buffer.exportPieces(), createWriteStream(join(folder, "export")));
  await client.importImage("back", createReadStream(join(folder, "export")));
  assert.ok(sameBytes((await client.buffer("back").download()).data, data));
});

test("a stream that fails, lies about its size or is aborted leaves no image", async () => {
  function* failing(): Generator<Uint8Array> {
    yield new Uint8Array(2 * MIB);
    throw new RangeError("mine");
  }
  await assert.rejects(client.uploadBuffer("partial", failing()), RangeError);
  await assert.rejects(client.uploadBuffer("partial", createReadStream(join(folder, "missing"))), { code: "ENOENT" });
  await assert.rejects(client.uploadBuffer("partial", Readable.from(["text"])), { message: /a piece of data/ });
  await assert.rejects(client.uploadBuffer("partial", reusing(new Uint8Array(5), 2), { sizeBytes: 6 }), {
    code: "INVALID_ARGUMENT",
  });

  const controller = new AbortController();
  async function* stuck(): AsyncGenerator<Uint8Array> {
    yield new Uint8Array(MIB);
    controller.abort();
    await new Promise(() => undefined);
  }
  await assert.rejects(client.uploadBuffer("partial", stuck(), { signal: controller.signal }), CancelledError);
  await assert.rejects(client.image("partial").describe(), NotFoundError);
});

test("small pieces are gathered, but a slow stream is not held back", async () => {
  let parts = 0;
  const onProgress = ({ direction }: Progress) => direction === "send" && parts++;
  await client.uploadBuffer("b", reusing(new Uint8Array(10_000), 1), { onProgress });
  assert.ok(parts < 5000);

  async function* untilSomeAreSent(): AsyncGenerator<Uint8Array> {
    while (parts < 3) yield await sleep(10, Uint8Array.of(1));
  }
  parts = 0;
  const { image } = await client.uploadBuffer("b", untilSomeAreSent(), { onProgress });
  assert.ok(image.kind === "buffer" && image.buffer.lengthBytes < MIB);
});

test("a refusal closes the stream", async () => {
  const stream = Readable.from(reusing(new Uint8Array(256 * MIB), MIB));
  const closed = new Promise((resolve) => stream.on("close", resolve));
  await assert.rejects(client.uploadBuffer("huge", stream, { sizeBytes: 2 ** 50 }), { code: "RESOURCE_EXHAUSTED" });
  await closed;
  assert.ok(stream.readableAborted);
});

test("after overload, a stream is sent again from its start", async (t) => {
  const daemon = await startDaemon(`unix:${folder}/busy`, ["--max-calls", "1"]);
  t.after(daemon.stop);
  const patient = connect({ address: daemon.address, attempts: 100 });
  const rival = new AbortController();
  const rivalEnded = assert.rejects(patient.runEgglog(ENDLESS, { signal: rival.signal }), CancelledError);
  await untilRunningJobs(patient, 1);

  let sentBytes = 0;
  const onProgress = ({ direction, bytes }: Progress) => {
    // Only a new attempt makes the count fall.
    if (direction === "send" && bytes <= sentBytes) rival.abort();
    sentBytes = bytes;
  };
  const data = seededBytes(3 * MIB);
  const buffer = await patient.uploadBuffer("b", reusing(data, 1000), { onProgress });
  await rivalEnded;
  assert.ok(sameBytes((await buffer.download()).data, data));
});

test("progress rises to its total in both directions", async () => {
  const size = 4 * MIB;
  for (const direction of ["send", "receive"]) {
    const seen: Progress[] = [];
    const onProgress = (progress: Progress) => progress.direction === direction && seen.push(progress);
    if (direction === "send") await client.uploadBuffer("b", new Uint8Array(size), { onProgress });
    else await client.buffer("b").download({ onProgress });
    assert.ok(seen.length >= 4);
    for (const [i, { bytes, totalBytes = 0 }] of seen.entries()) {
      assert.ok(bytes >= (seen[i - 1]?.bytes ?? 0) && bytes <= totalBytes && totalBytes >= size);
    }
    assert.equal(seen.at(-1)?.bytes, seen.at(-1)?.totalBytes);
  }
});
