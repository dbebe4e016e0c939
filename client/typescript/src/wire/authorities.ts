// The system's certificate authorities, as docs/sdks.md defines them. Node would use a list of its own.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import * as tls from "node:tls";

import { InvalidArgumentError } from "../errors.js";

const BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** What cannot be read in a folder has no authority. */
function orNothing(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

function textOf(file: string, what = file): string[] {
  try {
    return [readFileSync(file, "latin1")];
  } catch (error) {
    throw new InvalidArgumentError(`cannot read ${what}: ${(error as NodeJS.ErrnoException).code ?? "unknown error"}`);
  }
}

function textsIn(folder: string): string[] {
  const files = orNothing(() => readdirSync(folder)).map((name) => join(folder, name));
  return files.flatMap((file) => orNothing(() => (statSync(file).isFile() ? textOf(file) : [])));
}

function find(): [place: string, texts: string[]] {
  const { SSL_CERT_FILE: file = "", SSL_CERT_DIR: folders = "" } = process.env;
  if (file !== "" || folders !== "") {
    const named = file === "" ? [] : textOf(file, "the file that SSL_CERT_FILE names");
    const texts = [...named, ...folders.split(delimiter).flatMap(textsIn)];
    return ["what SSL_CERT_FILE and SSL_CERT_DIR name", texts];
  }
  // Node has this from version 22.15 on.
  const { getCACertificates } = tls as { getCACertificates?: (store: "system") => string[] };
  if (getCACertificates !== undefined && ["darwin", "win32"].includes(process.platform)) {
    return ["the system's store", getCACertificates("system")];
  }
  const bundle = BUNDLES.find((path) => existsSync(path));
  return bundle === undefined ? ["the system's usual files", []] : [bundle, textOf(bundle)];
}

/** In PEM form. */
export function systemAuthorities(): Buffer {
  const [place, texts] = find();
  // A folder has most certificates under several names.
  const certificates = new Set(texts.flatMap((text) => text.match(CERTIFICATE) ?? []));
  if (certificates.size > 0) return Buffer.from(`${[...certificates].join("\n")}\n`);
  throw new InvalidArgumentError(
    `no TLS authority can be read from ${place}; set SSL_CERT_FILE, or give a file of authorities`,
  );
}
