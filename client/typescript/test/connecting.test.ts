import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";

import { connect, connectFromEnvironment, type ConnectOptions } from "../src/index.js";
import { scratchFolder, startDaemon, useDaemon } from "./support/daemon.js";
import { run, runScript } from "./support/scripts.js";

const TOKEN = "token-of-the-writer";
const folder = scratchFolder();

function fileWith(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const { address } = useDaemon("--tokens", fileWith("tokens", `${TOKEN} write:team write:other\n`));

test("bad settings are refused at once", () => {
  const notPem = fileWith("not-pem", "hello");
  const refused: [ConnectOptions, RegExp][] = [
    [{ address: "localhost" }, /HOST:PORT/],
    [{ address: "http://localhost:1" }, /HOST:PORT/],
    [{ address: "localhost:65536" }, /HOST:PORT/],
    [{ attempts: 0 }, /attempts is 0/],
    [{ workspace: "größer" }, /ASCII/],
    [{ token: "short" }, /malformed/],
    [{ tokenFile: join(folder, "missing") }, /ENOENT/],
    [{ tokenFile: join(folder, "tokens") }, /one token and nothing else/],
    [{ tls: { caFile: notPem } }, /no unencrypted certificate/],
    [{ tls: { certFile: notPem } }, /both files/],
    [{ tls: { ca: notPem } as never }, /no field "ca"/],
    [{ adress: address } as never, /no field "adress"/],
  ];
  for (const [options, message] of refused) {
    assert.throws(() => connect({ address, ...options }), { code: "INVALID_ARGUMENT", message });
  }
  assert.throws(() => connectFromEnvironment({ address } as never), { message: /no field "address"/ });
});

// No call is made, so none of these addresses is ever looked up.
test("a token leaves loopback only with TLS or as insecure", () => {
  for (const remote of ["knaster.example:1", "127.0.0.1.example:1", "192.0.2.1:1", "[2001:db8::1]:1"]) {
    assert.throws(() => connect({ address: remote, token: TOKEN }), { message: /plaintext/ });
    assert.doesNotThrow(() => connect({ address: remote, token: TOKEN, insecure: true }));
    assert.doesNotThrow(() => connect({ address: remote, token: TOKEN, tls: true }));
  }
  for (const local of ["localhost:1", "127.0.0.2:1", "[::1]:1"]) {
    assert.doesNotThrow(() => connect({ address: local, token: TOKEN }));
  }
});

test("neither a client, a handle nor an error shows the token", async () => {
  const client = connect({ address, token: TOKEN, workspace: "rivals" });
  const error = await client.uploadBuffer("b", new Uint8Array()).catch((thrown: unknown) => thrown);
  const shown = inspect([client, client.graph("g"), error], { depth: Infinity, showHidden: true, getters: true });
  assert.match(shown, /PermissionDeniedError/);
  assert.ok(!shown.includes(TOKEN));
  assert.throws(
    () => connect({ address, tokenFile: TOKEN }),
    (thrown) => !inspect(thrown).includes(TOKEN),
  );
});

test("the variables count only for a client from the environment, and options come before them", async () => {
  const code = `
    import { connect, connectFromEnvironment } from "knaster";
    for (const client of [connectFromEnvironment(), connectFromEnvironment({ workspace: "other" })]) {
      console.log((await client.getInfo()).workspace.name);
    }
    await connect(process.env.KNASTER_SERVER).getInfo().catch((error) => console.log(error.code));`;
  const { stdout } = await runScript(code, {
    KNASTER_SERVER: address,
    KNASTER_WORKSPACE: "team",
    KNASTER_TLS: "0",
    KNASTER_TOKEN: "not-this-token-but-the-file",
    KNASTER_TOKEN_FILE: fileWith("token", `${TOKEN}\n`),
  });
  assert.equal(stdout, "team\nother\nUNAUTHENTICATED\n");
});

test("TLS checks an IP address against the certificate, and Node has nothing to warn of", async (t) => {
  const request = "openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=knaster";
  await run(folder, `${request} -addext subjectAltName=IP:127.0.0.1 -keyout key -out certificate`.split(" "));
  const caFile = join(folder, "certificate");
  const daemon = await startDaemon("127.0.0.1:0", ["--tls-cert", caFile, "--tls-key", join(folder, "key")]);
  t.after(daemon.stop);

  const code = `require("knaster").connectFromEnvironment().checkHealth().then(() => console.log("serving"))`;
  const printed = await runScript(code, { KNASTER_SERVER: daemon.address, KNASTER_TLS_CA: caFile }, "commonjs");
  assert.deepEqual(printed, { stdout: "serving\n", stderr: "" });
  for (const serverName of ["127.0.0.2", "knaster.invalid"]) {
    const client = connect({ address: daemon.address, tls: { caFile, serverName }, attempts: 1 });
    await assert.rejects(client.checkHealth(), { code: "UNAVAILABLE", message: /does not match/ });
  }
});

test("the variables name the system's authorities, and Node's own do not count", async (t) => {
  const request = "openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout key -out cert";
  const [ours, theirs] = [scratchFolder(), scratchFolder()];
  await run(ours, `${request} -subj /CN=ours -addext subjectAltName=IP:127.0.0.1`.split(" "));
  await run(theirs, `${request} -subj /CN=theirs`.split(" "));
  const daemon = await startDaemon("127.0.0.1:0", ["--tls-cert", `${ours}/cert`, "--tls-key", `${ours}/key`]);
  t.after(daemon.stop);

  const code = `
    import { connect } from "knaster";
    const check = async () => connect({ address: "${daemon.address}", tls: true, attempts: 1 }).checkHealth();
    for (const [file, folders] of JSON.parse(process.env.CASES)) {
      Object.assign(process.env, { SSL_CERT_FILE: file, SSL_CERT_DIR: folders });
      console.log(await check().then(() => "serving", (error) => error.code));
    }`;
  const cases = [
    [`${ours}/cert`, "", "serving"],
    [`${theirs}/cert`, "", "UNAVAILABLE"],
    [`${theirs}/cert`, `${theirs}/missing:${ours}`, "serving"],
    [`${ours}/key`, "", "INVALID_ARGUMENT"],
    [`${ours}/missing`, ours, "INVALID_ARGUMENT"],
  ];
  const { stdout } = await runScript(code, { CASES: JSON.stringify(cases), NODE_EXTRA_CA_CERTS: `${ours}/cert` });
  assert.deepEqual(
    stdout.trim().split("\n"),
    cases.map((row) => row[2]),
  );
});
