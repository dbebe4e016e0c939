import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { type Client, connect } from "../../src/index.js";

/** A program that runs until it is stopped. */
export const ENDLESS =
  "(function n () i64 :merge new) (set (n) 0) (rule ((= i (n))) ((set (n) (+ i 1)))) (run 2000000000)";

/** It is removed when the process ends. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "knaster-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  return folder;
}

export interface Daemon {
  address: string;
  stop: () => Promise<void>;
}

export async function startDaemon(listen: string, flags: string[] = []): Promise<Daemon> {
  const program = process.env.KNASTER_TEST_DAEMON;
  if (program === undefined) throw new Error("KNASTER_TEST_DAEMON must name the daemon");
  const child = spawn(program, ["--backend", "cpu", "--exit-with-stdin", "--listen", listen, ...flags]);
  await once(child, "spawn");
  const log = text(child.stderr);
  const stop = async () => {
    child.stdin.end();
    await log;
  };
  for await (const line of createInterface({ input: child.stdout })) {
    return { address: line.replace("listening on ", ""), stop };
  }
  throw new Error(`knasterd did not start: ${await log}`);
}

/** A daemon for all tests of a file. */
export function useDaemon(...flags: string[]): { address: string; client: Client } {
  const address = `unix:${scratchFolder()}/socket`;
  let daemon: Daemon | undefined;
  before(async () => (daemon = await startDaemon(address, flags)));
  after(() => daemon?.stop());
  return { address, client: connect(address) };
}

export async function untilRunningJobs(client: Client, count: number): Promise<void> {
  while ((await client.getInfo()).runningJobs !== count) await sleep(5);
}
