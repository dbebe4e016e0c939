// One attempt's traffic. It reads while it sends, so that a refusal ends the sending.
import type { StatusObject } from "@grpc/grpc-js";

import type { ByteStream } from "./connection.js";
import type { Part } from "./split.js";

const READ_AHEAD_PARTS = 4;

export interface ExchangeOptions {
  /** Its reason is thrown. */
  signal: AbortSignal;
  /** Reads only as fast as the caller does. gRPC drops the parts that are unread when an error arrives. */
  paced: boolean;
  onSent(part: Part): void;
}

export class Exchange {
  #status: StatusObject | undefined;
  readonly #received: Uint8Array[] = [];
  #drained = false;
  #failure: { error: unknown } | undefined;
  #wake = (): void => undefined;

  constructor(
    private readonly stream: ByteStream,
    parts: AsyncIterable<Part>,
    private readonly options: ExchangeOptions,
  ) {
    stream.on("data", (bytes: Uint8Array) => {
      if (this.#received.push(bytes) >= READ_AHEAD_PARTS && options.paced) stream.pause();
      this.#wake();
    });
    stream.on("end", () => {
      this.#drained = true;
      this.#wake();
    });
    // Node 20 may miss that a TLS write failed, and would exit in mid-call before a keepalive ping finds out.
    const stayAlive = setInterval(() => undefined, 1 << 30);
    stream.on("status", (status: StatusObject) => {
      clearInterval(stayAlive);
      this.#status = status;
      this.#wake();
    });
    // The status says the same.
    stream.on("error", () => undefined);
    options.signal.addEventListener("abort", this.#abort);
    this.#send(parts).catch(this.#fail);
  }

  /** Gives the next part, or else how the call ended. */
  async receive(): Promise<Uint8Array | StatusObject> {
    for (;;) {
      if (this.#failure !== undefined) throw this.#failure.error;
      const bytes = this.#received.shift();
      if (bytes !== undefined) return bytes;
      if (this.#drained && this.#status !== undefined) return this.#status;
      this.stream.resume();
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  /** Cancels the call, unless it has ended. */
  close(): void {
    this.options.signal.removeEventListener("abort", this.#abort);
    if (this.#status === undefined) this.#fail(undefined);
  }

  readonly #abort = (): void => this.#fail(this.options.signal.reason);

  readonly #fail = (error: unknown): void => {
    this.#failure ??= { error };
    this.stream.cancel();
    this.#wake();
  };

  get #ended(): boolean {
    return this.#status !== undefined || this.#failure !== undefined;
  }

  async #send(parts: AsyncIterable<Part>): Promise<void> {
    for await (const part of parts) {
      if (!(await this.#write(part))) return;
      this.options.onSent(part);
    }
  }

  /** False if the call has ended, though a write that the end overtakes may also never settle. */
  async #write({ bytes, last }: Part): Promise<boolean> {
    if (!this.#ended) {
      await new Promise((resolve) => {
        this.stream.write(bytes, resolve);
        if (last) this.stream.end();
      });
    }
    return !this.#ended;
  }
}
