// The `data` of a request, which may be larger than memory.
import { types } from "node:util";

import { checkInteger, refusal, U64 } from "./checks.js";
import { checkBytes } from "./columns.js";

export const PART_BYTES = 1 << 20;

/** A refusal for overload comes when some parts are already under way, so the start of a stream is kept. */
const REPLAY_BYTES = 32 * PART_BYTES;

/** A slow stream goes out in parts that are not full, or the daemon would take it for idle. */
const GATHER_MS = 100;

export interface Payload {
  readonly size: number | undefined;
  /** All of it, if it is in memory. */
  readonly arrays?: readonly Uint8Array[];
  /** Whether `pieces` can start again. */
  readonly replayable: boolean;
  /** From the start, and none larger than a part. */
  pieces(): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  close(): void;
}

export function* cut(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at += PART_BYTES) yield bytes.subarray(at, at + PART_BYTES);
}

function inMemory(arrays: readonly Uint8Array[]): Payload {
  return {
    size: arrays.reduce((size, array) => size + array.length, 0),
    arrays,
    replayable: true,
    pieces: () => arrays.flatMap((array) => [...cut(array)]),
    close: () => undefined,
  };
}

/** Gathers pieces into parts. It copies, since a producer may fill the same memory again. */
async function* partsOf(stream: Iterable<unknown> | AsyncIterable<unknown>): AsyncGenerator<Uint8Array> {
  const part = new Uint8Array(PART_BYTES);
  let filled = 0;
  let begun = performance.now();
  for await (const piece of stream) {
    for (let rest = checkBytes("a piece of data", piece); rest.length > 0;) {
      const taken = rest.subarray(0, PART_BYTES - filled);
      part.set(taken, filled);
      filled += taken.length;
      rest = rest.subarray(taken.length);
      if (filled < PART_BYTES && performance.now() - begun < GATHER_MS) continue;
      yield part.slice(0, filled);
      filled = 0;
      begun = performance.now();
    }
  }
  if (filled > 0) yield part.slice(0, filled);
}

class StreamedPayload implements Payload {
  replayable = true;
  readonly #source: AsyncGenerator<Uint8Array>;
  #kept: Promise<IteratorResult<Uint8Array>>[];
  #keptBytes = 0;

  constructor(
    stream: Iterable<unknown> | AsyncIterable<unknown>,
    readonly size: number | undefined,
  ) {
    this.#source = partsOf(stream);
    // At once, because a Node stream that fails before anybody reads it ends the process.
    this.#kept = [this.#pull()];
  }

  async *pieces(): AsyncGenerator<Uint8Array> {
    for (let index = 0; ; index++) {
      if (index === this.#kept.length && this.#keptBytes > REPLAY_BYTES) {
        this.replayable = false;
        this.#kept = [];
      }
      const next = await (this.replayable ? (this.#kept[index] ??= this.#pull()) : this.#pull());
      if (next.done === true) return;
      yield next.value;
    }
  }

  close(): void {
    // Not awaited: a stream that is stuck must not hold up the call's result.
    this.#source.return(undefined).catch(() => undefined);
  }

  #pull(): Promise<IteratorResult<Uint8Array>> {
    const next = this.#source.next();
    // Whoever awaits the piece gets its error.
    next.then(
      (piece) => (this.#keptBytes += piece.done === true ? 0 : piece.value.length),
      () => undefined,
    );
    return next;
  }
}

export function payloadOf(data: unknown, sizeBytes: unknown): Payload {
  const size = sizeBytes === undefined ? undefined : Number(checkInteger("sizeBytes", sizeBytes, U64));
  if (ArrayBuffer.isView(data) || types.isAnyArrayBuffer(data) || Array.isArray(data)) {
    const payload = inMemory(
      Array.isArray(data) ? data.map((piece, i) => checkBytes(`data[${i}]`, piece)) : [checkBytes("data", data)],
    );
    if (size === undefined || size === payload.size) return payload;
    throw refusal("sizeBytes", size, `the size of the data, ${String(payload.size)}`);
  }
  if (typeof data === "object" && data !== null && (Symbol.iterator in data || Symbol.asyncIterator in data)) {
    return new StreamedPayload(data as AsyncIterable<unknown>, size);
  }
  throw refusal("data", data, "a typed array, an ArrayBuffer, or an iterable of them");
}
