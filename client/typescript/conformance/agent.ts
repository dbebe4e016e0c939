// The agent of the conformance suite. tests/conformance/README.md says what it reads and answers.
import { createInterface } from "node:readline";

import { type Client, connect, KnasterError, type Progress } from "../src/index.js";
import { CALLS, type Request } from "./calls.js";
import { fromJson, type Json, toJson } from "./json.js";

interface Line {
  connect?: Record<string, string | undefined>;
  rpc?: string;
  request?: Partial<Request>;
  timeoutMs?: number;
  cancelAfterMs?: number;
  workspace?: string;
  device?: string;
}

let client: Client | undefined;

async function answer(line: Line): Promise<Json> {
  const { connect: settings, rpc = "", request, timeoutMs, cancelAfterMs, workspace, device, ...rest } = line;
  if (Object.keys(rest).length > 0) throw new Error(`unknown fields: ${Object.keys(rest).join(", ")}`);
  if (settings !== undefined) {
    const { caFile, certFile, keyFile, serverName, ...options } = settings;
    client?.close();
    client = connect({ ...options, tls: caFile !== undefined && { caFile, certFile, keyFile, serverName } });
    return {};
  }
  const call = CALLS[rpc];
  if (call === undefined || client === undefined) throw new Error(`cannot call ${rpc}`);
  const placed = workspace === undefined ? client : client.inWorkspace(workspace);
  const bytes = { send: 0, receive: 0 };
  const onProgress = (progress: Progress) => (bytes[progress.direction] = progress.bytes);
  const cancellation = new AbortController();
  if (cancelAfterMs !== undefined) setTimeout(() => cancellation.abort(), cancelAfterMs).unref();
  const fields = { ...request, timeoutMs, onProgress, signal: cancellation.signal };
  const reply = await call(device === undefined ? placed : placed.onDevice(device), fields as Request);
  return { reply: reply ?? {}, sent: bytes.send, received: bytes.receive };
}

function answerError(error: unknown): Json {
  // A field that the SDK does not know is the agent's failure, and no answer.
  if (!(error instanceof KnasterError) || error.message.startsWith("there is no option or field")) throw error;
  const { code, message, requestId, retryAfterMs, output } = error;
  return { error: { code, message, requestId, retryAfterMs }, output };
}

async function main(): Promise<void> {
  for await (const text of createInterface({ input: process.stdin })) {
    const reply = await answer(fromJson(JSON.parse(text)) as Line).catch(answerError);
    process.stdout.write(`${JSON.stringify(toJson(reply))}\n`);
  }
}

void main();
