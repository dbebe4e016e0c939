// Makes calls in a workspace and on a device, and tries them again where docs/sdks.md allows it.
import { setTimeout as sleep } from "node:timers/promises";

import type { DescMethod, Message } from "@bufbuild/protobuf";
import { status } from "@grpc/grpc-js";

import { DeadlineExceededError, KnasterError, UnavailableError } from "../errors.js";
import { ImageService } from "../generated/knaster/v1/images_pb.js";
import type { CallOptions, Progress } from "../options.js";
import { type Fields, refusal } from "./checks.js";
import type { Connection } from "./connection.js";
import { decode } from "./decode.js";
import { Exchange } from "./exchange.js";
import { Joiner } from "./join.js";
import { type Payload, payloadOf } from "./payload.js";
import { requestOf } from "./request.js";
import { onAbort } from "./signals.js";
import { Splitter } from "./split.js";
import { errorOf, errorOfAbort } from "./status.js";

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 5000;
/** Some thirty years. gRPC has no spelling for much longer ones. */
const LONGEST_TIMEOUT_MS = 1e12;

/** What a caller takes from each part of a reply as it comes. Once it has been given an item, nothing is retried. */
export interface Tap<Item> {
  field: "data" | "events";
  take(part: Message): Iterable<Item>;
  /** Called before each attempt. */
  reset?(): void;
}

export interface Call {
  method: DescMethod;
  /** The request's fields, and `CallOptions`. */
  fields: object;
  /** For a dispatch, whose fields do not tell. */
  changes?: boolean;
}

interface Limits {
  signal: AbortSignal;
  deadline: number;
}

function checkHeader(name: string, value: unknown): string | undefined {
  if (value === undefined || (typeof value === "string" && /^[ -~]*$/.test(value))) return value;
  throw refusal(name, value, "printable ASCII");
}

function deadlineOf(timeoutMs: unknown = Infinity): number {
  if (typeof timeoutMs !== "number" || !(timeoutMs >= 0)) throw refusal("timeoutMs", timeoutMs, "0 or more");
  return timeoutMs > LONGEST_TIMEOUT_MS ? Infinity : Date.now() + Math.ceil(timeoutMs);
}

function progressMeter(direction: Progress["direction"], onProgress: CallOptions["onProgress"]) {
  let bytes = 0;
  return (added: number, last: boolean, estimate: number | undefined): void => {
    bytes += added;
    const totalBytes = last ? bytes : estimate === undefined ? undefined : Math.max(bytes, estimate);
    onProgress?.({ direction, bytes, totalBytes });
  };
}

async function waitToRetry(error: KnasterError, attempt: number, { signal, deadline }: Limits): Promise<void> {
  const backOff = Math.min(FIRST_WAIT_MS * 2 ** (attempt - 1) * (0.8 + 0.4 * Math.random()), LONGEST_WAIT_MS);
  const wait = error.retryAfterMs ?? backOff;
  const left = deadline - Date.now();
  await sleep(Math.max(0, Math.min(wait, left)), undefined, { signal }).catch(() => signal.throwIfAborted());
  if (wait >= left) throw new DeadlineExceededError(`the deadline passed after: ${error.message}`, { cause: error });
}

export class Session {
  constructor(
    readonly connection: Connection,
    readonly workspace: string | undefined,
    readonly device: string | undefined,
  ) {
    checkHeader("workspace", workspace);
    checkHeader("device", device);
  }

  async call<Reply>(method: DescMethod, fields: object, changes?: boolean): Promise<Reply> {
    // Without a tap there are no items, and so the first result is the last.
    return (await this.stream<never, Reply>({ method, fields, changes }).next()).value;
  }

  /** The entries of every page. The timeout is for all pages together. */
  async *list<Entry>(method: DescMethod, field: string, options: CallOptions): AsyncGenerator<Entry, void> {
    const deadline = deadlineOf(options.timeoutMs);
    let pageToken: unknown;
    do {
      const timeoutMs = Math.max(0, deadline - Date.now());
      const page = await this.call<Fields>(method, { ...options, timeoutMs, pageToken });
      yield* page[field] as Entry[];
      pageToken = page.nextPageToken;
    } while (pageToken !== "");
  }

  /** Yields what the tap takes, and returns the rest of the reply. Ending it early cancels the call. */
  async *stream<Item, Reply>({ method, fields, changes }: Call, tap?: Tap<Item>): AsyncGenerator<Item, Reply> {
    const { signal, timeoutMs, onProgress, ...rest } = fields as CallOptions & Fields;
    const { data, sizeBytes, ...withoutData } = rest;
    const hasData = method.input.field.data !== undefined;
    const deadline = deadlineOf(timeoutMs);
    if (signal?.aborted) throw errorOfAbort(signal);
    const { attempts } = this.connection;
    const message = requestOf(method.input, hasData ? withoutData : rest, { makeUp: attempts > 1, changes });

    const stop = this.connection.enter();
    let payload: Payload | undefined;
    let stopListening: (() => void) | undefined;
    try {
      stopListening = signal && onAbort(signal, () => stop.abort(errorOfAbort(signal)));
      payload = hasData ? payloadOf(data, sizeBytes) : undefined;
      const request = new Splitter(method.input, message, payload);
      const limits = { signal: stop.signal, deadline };
      const handed = { anything: false };
      for (let attempt = 1; ; attempt++) {
        try {
          const reply = yield* this.#attempt(method, request, { ...limits, onProgress, tap, handed });
          const decoded = Object.entries(decode(method.output, reply, rest) as Fields);
          return Object.fromEntries(decoded.filter(([name]) => name !== tap?.field)) as Reply;
        } catch (error) {
          if (!(error instanceof KnasterError) || attempt >= attempts) throw error;
          if (handed.anything || payload?.replayable === false) throw error;
          const mayRepeat = error instanceof UnavailableError && method !== ImageService.method.deleteImage;
          if (!mayRepeat && error.retryAfterMs === undefined) throw error;
          await waitToRetry(error, attempt, limits);
        }
      }
    } finally {
      payload?.close();
      this.connection.leave(stop);
      stopListening?.();
    }
  }

  async *#attempt<Item>(
    method: DescMethod,
    request: Splitter,
    options: Limits & Pick<CallOptions, "onProgress"> & { tap?: Tap<Item>; handed: { anything: boolean } },
  ): AsyncGenerator<Item, Message> {
    const { signal, deadline, onProgress, tap, handed } = options;
    signal.throwIfAborted();
    tap?.reset?.();
    const sent = progressMeter("send", onProgress);
    const received = progressMeter("receive", onProgress);
    const joiner = new Joiner(method.output, tap?.field);
    const headers = { "knaster-workspace": this.workspace, "knaster-device": this.device };
    const stream = this.connection.open(`/${method.parent.typeName}/${method.name}`, headers, deadline);
    const exchange = new Exchange(stream, request.parts(), {
      signal,
      paced: tap?.field === "data",
      onSent: ({ bytes, last }) => sent(bytes.length, last, request.estimatedBytes),
    });
    try {
      for (;;) {
        const next = await exchange.receive();
        if (!(next instanceof Uint8Array)) {
          if (next.code !== status.OK) throw errorOf(next, this.connection.address, deadline);
          return joiner.finish();
        }
        const part = joiner.add(next);
        received(next.length, !joiner.more, joiner.announcedBytes);
        for (const item of tap?.take(part) ?? []) {
          handed.anything = true;
          yield item;
        }
      }
    } finally {
      exchange.close();
    }
  }
}
