import type { IdFormat } from "./columns.js";

export interface TlsOptions {
  /** The authorities to trust, in PEM form. By default the system's, and never Node's own. */
  caFile?: string;
  /** A client certificate, which needs `keyFile`. */
  certFile?: string;
  keyFile?: string;
  /** The name that the daemon's certificate must have. By default, the address's. */
  serverName?: string;
}

export interface ConnectOptions {
  /** `HOST:PORT` or `unix:PATH`. By default `127.0.0.1:7470`. */
  address?: string;
  workspace?: string;
  /** `cpu`, `cuda` or `cuda:N`. By default the daemon chooses. */
  device?: string;
  token?: string;
  /** A file that holds only a token. It comes before `token`. */
  tokenFile?: string;
  tls?: boolean | TlsOptions;
  /** Lets the token travel in plaintext beyond loopback. */
  insecure?: boolean;
  /** How often a call is tried. By default 5. */
  attempts?: number;
}

/** How far a transfer has come. It starts again with each attempt. */
export interface Progress {
  direction: "send" | "receive";
  bytes: number;
  /** An estimate until the transfer ends, where there is one. */
  totalBytes?: number;
}

/** What every call takes. */
export interface CallOptions {
  /** Stops the call, and its work in the daemon. */
  signal?: AbortSignal;
  /** For all attempts together. By default there is no limit. */
  timeoutMs?: number;
  onProgress?: (progress: Progress) => void;
}

/**
 * How an image is kept. What is left out stays as it was through an edit. A new image is durable if the daemon has a
 * data directory, is not pinned, and never expires. A replacement is kept like one, but stays pinned.
 */
export interface Retention {
  /** Each change is on the daemon's disk before it is acknowledged. */
  durable?: boolean;
  /** It is not moved off its device to make room. */
  pinned?: boolean;
  /** It is deleted once no call has used it for this long. 0 means never. */
  expirySeconds?: number;
}

/** Conditions on a change to an image. */
export interface Change {
  /** Fails with an `AbortedError` unless the image is at this version. 0 means that it must not exist. */
  expectedVersion?: number;
  /** A change whose id the workspace has seen is answered again, not applied again. By default a random one. */
  requestId?: string;
  retention?: Retention;
  /** Lets a new image take the place of one of another kind, and a fork that of any image. */
  replace?: boolean;
}

export interface ChangeOptions extends CallOptions, Change {}

/** The name under which a result stays resident, replacing an image of its kind that has it. */
export type Keep = string | ({ name: string } & Change);

export interface ListOptions extends CallOptions {
  /** How many entries one request fetches. At most 1000, which is the default. */
  pageSize?: number;
}

export interface IdOptions<Format extends IdFormat = "ids"> extends CallOptions {
  /** Whether the result has ids, which is the default, or names. */
  format?: Format;
}

export interface DownloadOptions extends CallOptions {
  omitNames?: boolean;
}

export interface ListImagesOptions extends ListOptions {
  /** Only names that begin with this. */
  prefix?: string;
}
