// The gRPC channel that a client shares with those derived from it.
import { endianness } from "node:os";

import * as grpc from "@grpc/grpc-js";

import { CancelledError, InvalidArgumentError, UnimplementedError } from "../errors.js";
import type { ConnectOptions } from "../options.js";
import { checkInteger, checkNothingLeft, U32 } from "./checks.js";
import { PART_BYTES } from "./payload.js";
import { checkAddress, isLocal, loadTls, loadToken, targetOf } from "./settings.js";

export type ByteStream = grpc.ClientDuplexStream<Uint8Array, Uint8Array>;

const CHANNEL_OPTIONS: grpc.ChannelOptions = {
  // Twice the daemon's limit, so that no ping is early.
  "grpc.keepalive_time_ms": 60_000,
  "grpc.keepalive_permit_without_calls": 0,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 2000,
  // gRPC would keep parts for a replay, and does not know which calls are safe to repeat.
  "grpc.enable_retries": 0,
  "grpc.service_config_disable_resolution": 1,
  "grpc.use_local_subchannel_pool": 1,
  "grpc.enable_channelz": 0,
  // One name may be longer than a part.
  "grpc.max_receive_message_length": -1,
  "grpc-node.flow_control_window": 4 * PART_BYTES,
};

export class Connection {
  readonly address: string;
  readonly attempts: number;
  readonly #token: string | undefined;
  readonly #newChannel: () => grpc.Client;
  readonly #calls = new Set<AbortController>();
  #channel: grpc.Client | undefined;
  #closed = false;

  constructor(options: Omit<ConnectOptions, "workspace" | "device">) {
    const { address, attempts = 5, token, tokenFile, tls, insecure, ...rest } = options;
    checkNothingLeft("the connection", rest);
    if (endianness() !== "LE") throw new UnimplementedError("columns are little-endian, and this machine is not");
    this.address = checkAddress(address || "127.0.0.1:7470");
    this.attempts = Number(checkInteger("attempts", attempts, { ...U32, least: 1 }));
    this.#token = loadToken({ token, tokenFile });
    if (this.#token !== undefined && !tls && insecure !== true && !isLocal(this.address)) {
      throw new InvalidArgumentError(
        `${this.address} is beyond loopback, and the token would travel in plaintext; use TLS, or allow it as insecure`,
      );
    }
    const secured = tls ? loadTls(this.address, tls === true ? {} : tls) : undefined;
    const credentials = secured?.credentials ?? grpc.credentials.createInsecure();
    const channelOptions: grpc.ChannelOptions = {
      ...CHANNEL_OPTIONS,
      "grpc.enable_http_proxy": isLocal(this.address) ? 0 : 1,
      ...secured?.options,
    };
    this.#newChannel = () => new grpc.Client(targetOf(this.address), credentials, channelOptions);
  }

  /** Gives the controller that `close` aborts, until the call is passed to `leave`. */
  enter(): AbortController {
    if (this.#closed) throw new CancelledError("the client is closed");
    const call = new AbortController();
    this.#calls.add(call);
    return call;
  }

  leave(call: AbortController): void {
    this.#calls.delete(call);
  }

  /** A unary call is a stream of one part each way. */
  open(path: string, headers: Record<string, string | undefined>, deadline: number): ByteStream {
    // A channel that waits to reconnect fails every call, even if the daemon is back. A new one tries at once.
    if (this.#channel?.getChannel().getConnectivityState(false) === grpc.connectivityState.TRANSIENT_FAILURE) {
      this.#channel.close();
      this.#channel = undefined;
    }
    this.#channel ??= this.#newChannel();
    const metadata = new grpc.Metadata();
    for (const [name, value] of Object.entries(headers)) if (value) metadata.set(name, value);
    if (this.#token !== undefined) metadata.set("authorization", `Bearer ${this.#token}`);
    return this.#channel.makeBidiStreamRequest<Uint8Array, Uint8Array>(
      path,
      (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
      (bytes) => bytes,
      metadata,
      { deadline },
    );
  }

  close(): void {
    this.#closed = true;
    for (const call of this.#calls) call.abort(new CancelledError("the client is closed"));
    this.#channel?.close();
    this.#channel = undefined;
  }
}
