// Where a client connects, and with which credentials.
import { readFileSync } from "node:fs";
import { isIP, isIPv4 } from "node:net";
import { checkServerIdentity } from "node:tls";

import { type ChannelCredentials, type ChannelOptions, credentials } from "@grpc/grpc-js";

import { InvalidArgumentError } from "../errors.js";
import type { ConnectOptions, TlsOptions } from "../options.js";
import { systemAuthorities } from "./authorities.js";
import { checkNothingLeft, checkText, refusal } from "./checks.js";

export function optionsFromEnvironment(): ConnectOptions {
  const variable = (name: string) => process.env[`KNASTER_${name}`] || undefined;
  const tls: TlsOptions = {
    caFile: variable("TLS_CA"),
    certFile: variable("TLS_CERT"),
    keyFile: variable("TLS_KEY"),
    serverName: variable("TLS_SERVER_NAME"),
  };
  // Only a plain no means plaintext.
  const wantsTls = !/^(0|false|f|no|n)$/i.test(variable("TLS") ?? "0") || Object.values(tls).some(Boolean);
  return {
    address: variable("SERVER"),
    workspace: variable("WORKSPACE"),
    device: variable("DEVICE"),
    token: variable("TOKEN"),
    tokenFile: variable("TOKEN_FILE"),
    tls: wantsTls && tls,
  };
}

export function checkAddress(address: string): string {
  const port = /^(?:\[[^\]]+\]|[\w.-]+):(\d+)$/.exec(checkText("address", address))?.[1];
  if (/^unix:./.test(address) || (Number(port) > 0 && Number(port) < 2 ** 16)) return address;
  throw refusal("address", address, "HOST:PORT or unix:PATH");
}

/** grpc-js takes a socket's path as it is, except that it would read `//NAME/` as a host. */
export function targetOf(address: string): string {
  return address.replace(/^unix:\/+/, "unix:/");
}

function hostOf(address: string): string {
  return address.startsWith("unix:") ? "localhost" : address.replace(/^\[|\]?:\d+$/g, "");
}

/** Whether traffic to it stays on this machine. */
export function isLocal(address: string): boolean {
  const host = hostOf(address);
  return host === "localhost" || host === "::1" || (isIPv4(host) && host.startsWith("127."));
}

/** Its errors leave out the path, in case that is a secret given in the wrong place. */
function readSecret(path: string, what: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    throw new InvalidArgumentError(`cannot read ${what}: ${(error as NodeJS.ErrnoException).code ?? "unknown error"}`);
  }
}

export function loadToken({ token, tokenFile }: ConnectOptions): string | undefined {
  if (!token && !tokenFile) return undefined;
  const text: unknown = tokenFile ? readSecret(tokenFile, "the token file") : token;
  if (typeof text === "string" && /^[\w.~+/=-]{16,4096}$/.test(text.trim())) return text.trim();
  const fault = tokenFile ? "the token file must hold one token and nothing else" : "the token is malformed";
  throw new InvalidArgumentError(`${fault}: a token is 16 to 4096 letters, digits and characters of -._~+/=`);
}

/** Node would ignore authorities of the wrong kind, and name no file for a wrong key. */
function readPem(path: string | undefined, what: string, kind: string): Buffer | undefined {
  if (!path) return undefined;
  const text = readSecret(path, what);
  if (text.includes(`${kind}-----`) && !text.includes("ENCRYPTED")) return Buffer.from(text);
  throw new InvalidArgumentError(`${what} holds no unencrypted ${kind.toLowerCase()} in PEM form`);
}

export interface Security {
  credentials: ChannelCredentials;
  options: ChannelOptions;
}

/** gRPC names the host in its handshake even if that is an IP address, which Node refuses from version 25 on. */
const NAME_FOR_IP_ADDRESSES = "knaster.invalid";

export function loadTls(address: string, { caFile, certFile, keyFile, serverName, ...rest }: TlsOptions): Security {
  checkNothingLeft("tls", rest);
  if (!certFile !== !keyFile) {
    throw new InvalidArgumentError("a client certificate and its key go together; give both files");
  }
  const authorities = readPem(caFile, "the file of TLS authorities", "CERTIFICATE") ?? systemAuthorities();
  const certificate = readPem(certFile, "the client certificate's file", "CERTIFICATE");
  const key = readPem(keyFile, "the client key's file", "PRIVATE KEY");
  const expected = checkText("tls.serverName", serverName || hostOf(address));
  const options: ChannelOptions = {
    "grpc.ssl_target_name_override": isIP(expected) ? NAME_FOR_IP_ADDRESSES : expected,
    ...(serverName && !isIP(serverName) && { "grpc.default_authority": serverName }),
  };
  try {
    return {
      credentials: credentials.createSsl(authorities, key, certificate, {
        checkServerIdentity: (_, presented) => checkServerIdentity(expected, presented),
      }),
      options,
    };
  } catch (cause) {
    throw new InvalidArgumentError(`the TLS files cannot be used: ${(cause as Error).message}`, { cause });
  }
}
