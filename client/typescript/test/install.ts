// Each way to install, in an empty folder outside the checkout. These need the npm registry.
import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";

import { scratchFolder, useDaemon } from "./support/daemon.js";
import { promisedOutput, readmeExamples, run, SDK_FOLDER } from "./support/scripts.js";

/** Later major versions need a later Node. */
const PNPM = "pnpm@10.34.10";

const { address } = useDaemon();

function emptyProject(): string {
  const folder = scratchFolder();
  writeFileSync(join(folder, "package.json"), "{}");
  return folder;
}

/** The working tree's SDK, committed at its place in a repository of its own. */
async function makeRepository(): Promise<string> {
  const folder = scratchFolder();
  const filter = (path: string) => !["node_modules", "dist"].includes(basename(path));
  cpSync(SDK_FOLDER, join(folder, "client/typescript"), { recursive: true, filter });
  const git = "git -c user.name=knaster -c user.email=knaster@knaster.example -c commit.gpgSign=false";
  for (const command of ["init", "add .", "commit -m SDK", "subtree split --prefix client/typescript -b typescript"]) {
    await run(folder, `${git} ${command}`.split(" "));
  }
  return folder;
}

async function runQuickStart(project: string): Promise<void> {
  const [code = ""] = readmeExamples();
  writeFileSync(join(project, "sums.mjs"), code);
  const { stdout } = await run(project, ["node", "sums.mjs"], { KNASTER_SERVER: address });
  assert.match(stdout, /Num 3/);
  assert.equal(stdout, promisedOutput(code));
  assert.equal((await run(project, ["node", "--print", 'typeof require("knaster").connect'])).stdout, "function\n");
}

test("from the package, whose types suit the oldest TypeScript", async () => {
  const project = emptyProject();
  const { stdout } = await run(project, [join(SDK_FOLDER, "../../tools/sdk/typescript"), "package", "packages"]);
  await run(project, ["npm", "install", `./packages/${stdout.trim()}`]);
  await runQuickStart(project);

  await run(project, ["npm", "install", "typescript@5.7", "@types/node@20"]);
  writeFileSync(join(project, "examples.mts"), readmeExamples().join("\n"));
  writeFileSync(join(project, "required.cts"), 'import knaster = require("knaster");\nknaster.connect().close();');
  const options = "--noEmit --strict --module node16 --target es2022 examples.mts required.cts";
  await run(project, ["node_modules/.bin/tsc", ...options.split(" ")]);
});

test("from a folder of a git URL, with pnpm", async () => {
  const project = emptyProject();
  const repository = await makeRepository();
  const { stdout: commit } = await run(repository, ["git", "rev-parse", "HEAD"]);
  const url = `git+file://${repository}#${commit.trim()}&path:client/typescript`;
  const folders = ["--store-dir", scratchFolder(), "--cache-dir", scratchFolder()];
  await run(project, ["npx", "--yes", PNPM, "add", ...folders, `--allow-build=knaster@${url}`, url]);
  await runQuickStart(project);
});

test("from a subtree's git URL, with npm", async () => {
  const project = emptyProject();
  await run(project, ["npm", "install", `git+file://${await makeRepository()}#typescript`]);
  await runQuickStart(project);
});
